/* Transfers that the provider makes straight between the program's buffers: tagged messages, reads
 * and writes. One that is longer than the provider allows goes a piece at a time. */
#include "base/error.h"
#include "transport/network/packet.h"

#include <errno.h>
#include <stdlib.h>

struct transfer {
    struct operation operation; /* for the piece under way */
    struct zcopy zcopy;
    struct connection *connection;
    struct packet *receipt; /* takes the byte that is read back after a put */
};

static void end_transfer(struct network *network, struct transfer *transfer) {
    struct endpoint *endpoint = transfer->connection->link->port->endpoint;
    network->zcopies_in_flight--;
    endpoint_add(endpoint, &endpoint->finished_zcopies, &transfer->operation);
}

static void complete_receipt(struct network *network, struct operation *operation, int64_t unused) {
    (void)unused;
    packet_give_back(network, ((struct transfer *)operation)->receipt);
    end_transfer(network, (struct transfer *)operation);
}

/* An adapter answers a read only once its earlier writes are in memory. */
static void ask_for_receipt(struct network *network, struct transfer *transfer) {
    struct packet *receipt = transfer->receipt = packet_take(network);
    struct netmod_operation *get = &transfer->operation.posted;
    *get = (struct netmod_operation){.verb = NETMOD_GET,
                                     receipt->chunk,
                                     1,
                                     receipt->region,
                                     get->destination,
                                     get->tag,
                                     get->remote_address - 1};
    transfer->operation.complete = complete_receipt;
    queue_post(network, &transfer->operation);
}

static void post_piece(struct network *network, struct transfer *transfer) {
    struct netmod_operation *piece = &transfer->operation.posted;
    int64_t left = (char *)transfer->zcopy.start + transfer->zcopy.bytes - (char *)piece->start;
    piece->bytes = min64(left, network->netmod->transfer_limit);
    if (left) return (void)queue_post(network, &transfer->operation);
    network_deregister(network, piece->region);
    if (piece->verb == NETMOD_PUT && transfer->zcopy.bytes &&
        network_can(network, NETMOD_PUTS_MAY_LAG))
        ask_for_receipt(network, transfer);
    else
        end_transfer(network, transfer);
}

static void complete_piece(struct network *network, struct operation *operation,
                           int64_t bytes_received) {
    struct netmod_operation *piece = &operation->posted;
    if (piece->verb == NETMOD_RECEIVE_TAGGED && bytes_received != piece->bytes)
        return queue_fail(network, operation->rank, "a message had the wrong length");
    piece->start = (char *)piece->start + piece->bytes;
    piece->remote_address += (uint64_t)piece->bytes;
    piece->tag += piece->verb < NETMOD_GET;
    post_piece(network, (struct transfer *)operation);
}

void zcopy_finish(struct operation *operation) {
    struct transfer *transfer = CONTAINER_OF(operation, struct transfer, operation);
    transfer->connection->zcopies_received += operation->posted.verb == NETMOD_RECEIVE_TAGGED;
    transfer->zcopy.on_done(transfer->zcopy.owner);
    free(transfer);
}

/* Returns the netmod's result. */
static int start(struct link *link, struct zcopy zcopy, struct netmod_operation first) {
    struct network *network = link->connection->network;
    struct transfer *transfer = malloc(sizeof *transfer);
    if (!transfer) return -ENOMEM;
    first.start = zcopy.start;
    first.destination = link->connection->destination;
    network_lock(network);
    int result =
        network_register(network, zcopy.start, zcopy.bytes, 1U << first.verb, &first.region);
    *transfer = (struct transfer){
        {first, .rank = link->rank, complete_piece}, zcopy, link->connection, NULL};
    network->zcopies_in_flight += !result;
    network->has_traffic = true;
    if (result)
        free(transfer);
    else
        post_piece(network, transfer);
    network_unlock(network);
    if (result) return result;
    link->connection->zcopies_sent += first.verb == NETMOD_SEND_TAGGED;
    if (first.verb == NETMOD_GET)
        link->traffic->fetched += (uint64_t)zcopy.bytes;
    else if (first.verb != NETMOD_RECEIVE_TAGGED)
        link->traffic->sent += (uint64_t)zcopy.bytes;
    return 0;
}

/* No provider promises to let go of a buffer when the process at the other end dies. */
static bool may_lend_buffers(void) { return !job.survives_deaths; }

bool zcopy_could_send(struct link *link, void *start, int64_t bytes) {
    struct network *network = link->connection->network;
    if (!may_lend_buffers()) return false;
    void *region;
    network_lock(network);
    bool is_possible = !network_register(network, start, bytes, 1 << NETMOD_SEND_TAGGED, &region);
    network_deregister(network, region);
    network_unlock(network);
    return is_possible;
}

/* These receives may share a queue with those for packets, which must always find room. */
bool zcopy_receive(struct link *link, struct zcopy zcopy, uint64_t *tag) {
    struct network *network = link->connection->network;
    network_lock(network);
    *tag = network->next_tag;
    network->next_tag += (uint64_t)divide_up(zcopy.bytes, network->netmod->transfer_limit);
    bool has_room = network->zcopies_in_flight < network->netmod->receive_limit / 4;
    network_unlock(network);
    return has_room && may_lend_buffers() &&
           !start(link, zcopy,
                  (struct netmod_operation){.verb = NETMOD_RECEIVE_TAGGED, .tag = *tag});
}

int zcopy_send(struct link *link, struct zcopy zcopy, uint64_t tag) {
    int result =
        start(link, zcopy, (struct netmod_operation){.verb = NETMOD_SEND_TAGGED, .tag = tag});
    if (!result) return MPI_SUCCESS;
    return link_error("cannot register a send buffer (see `ulimit -l`) for", link,
                      link->connection->network->netmod->ops->explain(result));
}

struct exposure zcopy_expose(struct port *port, void *start, int64_t bytes) {
    struct exposure exposure = {0};
    struct network *network = port->endpoint ? port->endpoint->network : NULL;
    if (!network || !network_can(network, NETMOD_GETS) || !bytes || !may_lend_buffers())
        return exposure;
    network_lock(network);
    network->netmod->ops->add_region(network->netmod, start, bytes, NETMOD_FOR_PEERS,
                                     &exposure.region, &exposure.key);
    network_unlock(network);
    return exposure;
}

void zcopy_conceal(struct port *port, const struct exposure *exposure) {
    if (!exposure->region || !port->endpoint) return;
    network_lock(port->endpoint->network);
    network_deregister(port->endpoint->network, exposure->region);
    network_unlock(port->endpoint->network);
}

/* Registering a short buffer would take longer than copying it into a packet. */
bool zcopy_access(struct link *link, struct zcopy zcopy, bool is_read, struct remote_key key,
                  int64_t offset) {
    const struct network *network = link->connection ? link->connection->network : NULL;
    if (!network || !network_can(network, is_read ? NETMOD_GETS : NETMOD_PUTS) ||
        (network_can(network, NETMOD_REGISTERS_ALL) && zcopy.bytes < CHUNK_BYTES))
        return false;
    struct netmod_operation first = {.verb = is_read ? NETMOD_GET : NETMOD_PUT,
                                     .tag = key.key,
                                     .remote_address = key.first_address + (uint64_t)offset};
    return connection_find_address(link->connection) && !start(link, zcopy, first);
}
