/* Transfers that the provider makes straight between the program's buffers: tagged messages, reads
 * and writes. One that is longer than the provider allows goes a piece at a time. */
#include "base/error.h"
#include "transport/network/packet.h"

#include <stdlib.h>

struct transfer {
    struct operation operation; /* for the piece under way */
    struct zcopy zcopy;
    struct connection *connection;
    struct remote_key key;
    void *own_region;      /* which ends with the transfer */
    struct packet *bounce; /* takes a short get */
};

static void end_transfer(struct network *network, struct transfer *transfer) {
    struct endpoint *endpoint = transfer->connection->link->port->endpoint;
    network->zcopies_in_flight--;
    endpoint_add(endpoint, &endpoint->finished_zcopies, &transfer->operation);
}

static void complete_bounce(struct network *network, struct operation *operation, int64_t unused) {
    (void)unused;
    struct transfer *transfer = (struct transfer *)operation;
    struct netmod_memory wanted = transfer->zcopy.memory;
    if (wanted.bytes) memcpy(wanted.start, transfer->bounce->chunk, (size_t)wanted.bytes);
    packet_give_back(network, transfer->bounce);
    end_transfer(network, transfer);
}

static void get_into_packet(struct network *network, struct transfer *transfer, int64_t bytes) {
    struct netmod_operation *get = &transfer->operation.posted;
    transfer->bounce = packet_take(network, bytes);
    get->verb = NETMOD_GET;
    get->start = transfer->bounce->chunk;
    get->bytes = bytes;
    get->region = transfer->bounce->region;
    transfer->operation.complete = complete_bounce;
    queue_post(network, &transfer->operation);
}

/* An adapter answers a read only once its earlier writes are in memory. */
static void read_back_last_byte(struct network *network, struct transfer *transfer) {
    transfer->zcopy.memory.bytes = 0;
    transfer->operation.posted.remote_address--;
    get_into_packet(network, transfer, 1);
}

static void post_piece(struct network *network, struct transfer *transfer) {
    struct netmod_operation *piece = &transfer->operation.posted;
    struct netmod_memory memory = transfer->zcopy.memory;
    int64_t left = (char *)memory.start + memory.bytes - (char *)piece->start;
    piece->bytes = min64(left, network->netmod->transfer_limit);
    if (left) return (void)queue_post(network, &transfer->operation);
    network_deregister(network, transfer->own_region);
    if (piece->verb == NETMOD_PUT && memory.bytes && network_can(network, NETMOD_PUTS_MAY_LAG))
        read_back_last_byte(network, transfer);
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
    piece->tag++;
    post_piece(network, (struct transfer *)operation);
}

void zcopy_finish(struct operation *operation) {
    struct transfer *transfer = CONTAINER_OF(operation, struct transfer, operation);
    transfer->connection->zcopies_received += operation->posted.verb == NETMOD_RECEIVE_TAGGED;
    transfer->zcopy.on_done(transfer->zcopy.owner);
    free(transfer);
}

/* Registering a short buffer would take longer than copying it. */
static bool is_too_short(const struct network *network, struct netmod_memory memory) {
    return network_can(network, NETMOD_REGISTERS_ALL) && memory.bytes < CHUNK_BYTES && !memory.gpu;
}

/* A tagged send comes with its region. Returns the netmod's result. */
static int begin(struct network *network, struct transfer *transfer) {
    struct netmod_operation *first = &transfer->operation.posted;
    struct netmod_memory memory = transfer->zcopy.memory;
    if (first->verb == NETMOD_GET && is_too_short(network, memory)) {
        get_into_packet(network, transfer, memory.bytes);
        return 0;
    }
    if (first->verb != NETMOD_SEND_TAGGED) {
        int result = network_register(network, memory, 1U << first->verb, &transfer->own_region);
        if (result) return result;
        first->region = transfer->own_region;
    }
    post_piece(network, transfer);
    return 0;
}

static bool start(struct link *link, struct zcopy zcopy, struct netmod_operation first) {
    struct network *network = link->connection->network;
    struct transfer *transfer = malloc(sizeof *transfer);
    if (!transfer) return false;
    first.start = zcopy.memory.start;
    first.destination = link->connection->destination;
    *transfer = (struct transfer){
        {first, .rank = link->rank, complete_piece}, zcopy, .connection = link->connection};
    if (first.key) transfer->key = *first.key;
    transfer->operation.posted.key = &transfer->key;
    network_lock(network);
    bool has_begun = !begin(network, transfer);
    network->zcopies_in_flight += has_begun;
    network->has_traffic = true;
    network_unlock(network);
    if (!has_begun) {
        free(transfer);
        return false;
    }
    if (first.verb == NETMOD_GET)
        link->traffic->fetched += (uint64_t)zcopy.memory.bytes;
    else if (first.verb != NETMOD_RECEIVE_TAGGED)
        link->traffic->sent += (uint64_t)zcopy.memory.bytes;
    return true;
}

/* These receives may share a queue with those for packets, which must always find room. */
bool zcopy_receive(struct link *link, struct zcopy zcopy, uint64_t *tag) {
    struct network *network = link->connection->network;
    network_lock(network);
    *tag = network->next_tag;
    network->next_tag += (uint64_t)divide_up(zcopy.memory.bytes, network->netmod->transfer_limit);
    bool has_room = network->zcopies_in_flight < network->netmod->receive_limit / 4;
    network_unlock(network);
    return has_room && zcopy_is_allowed() &&
           start(link, zcopy,
                 (struct netmod_operation){.verb = NETMOD_RECEIVE_TAGGED, .tag = *tag});
}

int zcopy_send(struct link *link, struct zcopy zcopy, const struct exposure *loan, uint64_t tag) {
    struct netmod_operation first = {
        .verb = NETMOD_SEND_TAGGED, .region = loan->region, .tag = tag};
    link->connection->zcopies_sent++;
    return start(link, zcopy, first) ? MPI_SUCCESS : error_no_memory("a long message");
}

bool zcopy_access(struct link *link, struct zcopy zcopy, bool is_read, const struct remote_key *key,
                  int64_t offset) {
    if (!link_network_can(link, is_read ? NETMOD_GETS : NETMOD_PUTS) || !zcopy_is_allowed() ||
        (!is_read && is_too_short(link->connection->network, zcopy.memory)))
        return false;
    struct netmod_operation first = {.verb = is_read ? NETMOD_GET : NETMOD_PUT,
                                     .remote_address = key->first_address + (uint64_t)offset,
                                     .key = key};
    return connection_find_address(link->connection) && start(link, zcopy, first);
}
