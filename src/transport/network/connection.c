/* Sending packets. */
#include "base/clock.h"
#include "base/error.h"
#include "job/diagnosis/failure_broadcast.h"
#include "transport/network/packet.h"

#include <errno.h>
#include <stdlib.h>

/* These bound the memory that peers which are not listening can tie up in packets with chunks.
 * Past the second, a connection has only one in flight. */
enum { CONNECTION_BYTES = 2 * MIB, TIGHT_NETWORK_BYTES = 16 * MIB, NETWORK_BYTES = 64 * MIB };

/* The gap between greetings doubles from this. Only the first few may fail. */
enum { GREETING_GAP = 20 * MILLISECOND, FALLIBLE_GREETINGS = 5, MOST_DOUBLINGS = 16 };

int connection_attach(struct link *link) {
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection) return error_no_memory("a connection to another host");
    connection->destination = DESTINATION_UNKNOWN;
    struct endpoint *endpoint = link->port->endpoint;
    connection->link = link;
    connection->network = endpoint->network;
    list_init(&connection->out_of_order);
    list_init(&connection->in_refused);
    connection->dynamic = dynamic_process_of(link->rank);
    list_append(connection->dynamic ? &endpoint->dynamic_connections : &endpoint->connections,
                &connection->in_endpoint);
    link->connection = connection;
    link->in = &endpoint->in;
    link->out = &endpoint->out;
    link->is_cma_denied = true;
    return MPI_SUCCESS;
}

void connection_detach(struct link *link) {
    struct connection *connection = link->connection;
    list_remove(&connection->in_endpoint);
    list_remove(&connection->in_refused);
    network_lock(connection->network);
    LIST_FOR_EACH (entry, &connection->out_of_order)
        packet_give_back(connection->network, CONTAINER_OF(entry, struct packet, operation.link));
    network_unlock(connection->network);
    free(connection);
}

bool connection_is_idle(const struct link *link) {
    network_lock(link->connection->network);
    bool is_idle = !link->connection->sending;
    network_unlock(link->connection->network);
    return is_idle;
}

bool connection_find_address(struct connection *connection) {
    if (connection->destination != DESTINATION_UNKNOWN) return true;
    network_lock(connection->network);
    int error = network_destination_of(connection->link->port, connection->link->rank,
                                       &connection->destination);
    network_unlock(connection->network);
    job_require(error);
    connection->awaits_address = connection->destination == DESTINATION_UNKNOWN;
    return !connection->awaits_address;
}

bool connection_has_heard(const struct link *link) { return link->connection->has_heard; }

static void address_frame(struct connection *connection, struct frame *frame, uint32_t flags) {
    const struct link *link = connection->link;
    list_remove(&connection->in_refused);
    if (atomic_load_explicit(&link->port->self->refuses_eager[link->lane], memory_order_relaxed)) {
        flags |= FLAG_REFUSES_EAGER;
        list_append(&link->port->endpoint->refused, &connection->in_refused);
    }
    connection->knows_of_rest = link->port->self->is_resting;
    if (connection->knows_of_rest) flags |= FLAG_RESTING;
    memcpy(frame->secret, link->process->group->secret, sizeof frame->secret);
    frame->job_key = connection->dynamic ? job.key : 0;
    frame->rank = job.rank;
    connection->told = link->received;
    frame->handled = link->received % (1U << HANDLED_BITS);
    frame->lane = (uint32_t)link->lane;
    frame->flags = flags;
}

static void complete_packet(struct network *network, struct operation *operation, int64_t unused) {
    (void)unused;
    struct packet *packet = CONTAINER_OF(operation, struct packet, operation);
    assert(packet->connection->sending >= packet_size(packet));
    packet->connection->sending -= packet_size(packet);
    network->sending -= packet_size(packet);
    packet_give_back(network, packet);
}

/* A dynamic process may not know of the connection yet. */
static bool starts_at_once(const struct connection *connection) {
    return network_can(connection->network, NETMOD_IS_CONNECTIONLESS) && !connection->dynamic;
}

/* Returns whether the provider took the packet at once, and not just our backlog. */
static bool send_packet(struct connection *connection, struct packet *packet) {
    if (process_is_dead(connection->link->rank)) {
        packet_give_back(connection->network, packet);
        return true;
    }
    connection->network->has_traffic = true;
    /* Only a completion shows that the connection works, or tells which peer has ended. */
    struct netmod *netmod = connection->network->netmod;
    bool is_parting = packet->frame.flags & FLAG_PARTING;
    if (connection->is_connected && !connection->dynamic && !connection->peer_rests &&
        !is_parting && packet->length <= netmod->inject_limit &&
        queue_accepts(
            connection->network,
            netmod->ops->inject(netmod, connection->destination, &packet->frame, packet->length),
            connection->link->rank)) {
        packet_give_back(connection->network, packet);
        return true;
    }
    bool may_fail =
        is_parting || (packet->frame.flags & FLAG_GREETING && !starts_at_once(connection) &&
                       connection->greetings < FALLIBLE_GREETINGS);
    packet->connection = connection;
    packet->operation =
        (struct operation){{.verb = NETMOD_SEND,
                            &packet->frame,
                            packet->length,
                            packet->region,
                            connection->destination},
                           .rank = connection->link->rank,
                           .complete = complete_packet,
                           .is_expendable = connection->dynamic || connection->peer_rests ||
                                            may_fail || job.survives_deaths,
                           .may_fail = may_fail};
    connection->sending += packet_size(packet);
    connection->network->sending += packet_size(packet);
    return queue_post(connection->network, &packet->operation);
}

static int64_t length_without_zeros(const struct frame *frame) {
    int64_t length = sizeof *frame;
    for (uint64_t word; length > SHORTEST_FRAME; length -= sizeof word) {
        memcpy(&word, (const char *)frame + length - sizeof word, sizeof word);
        if (word) break;
    }
    return length;
}

static bool send_frame(struct connection *connection, const struct cell *cell, uint32_t flags) {
    /* So that the answer needs no look-up. */
    const struct network_address *own =
        flags & FLAG_GREETING && !connection->has_heard ? process_address(job.rank) : NULL;
    struct packet *packet = flags ? NULL : connection->claimed;
    int64_t chunk_bytes = packet ? cell->bytes : own ? (int64_t)address_size(own) : 0;
    network_lock(connection->network);
    if (packet)
        connection->claimed = NULL;
    else
        packet = packet_take(connection->network, chunk_bytes);
    if (own) memcpy(packet->chunk, own, (size_t)chunk_bytes);
    address_frame(connection, &packet->frame, flags);
    memcpy(&packet->frame.cell, cell, sizeof *cell);
    packet->length = chunk_bytes ? (int64_t)sizeof packet->frame + chunk_bytes
                                 : length_without_zeros(&packet->frame);
    connection->packets_out += !(flags & FLAG_GREETING);
    bool was_taken = send_packet(connection, packet);
    network_unlock(connection->network);
    return was_taken;
}

bool connection_tell(struct connection *connection, uint32_t flags) {
    if ((connection->dynamic && connection_has_ended(connection)) ||
        !connection_find_address(connection))
        return false;
    connection->zcopies_told = connection->zcopies_received;
    struct cell cell = {.extra[EXTRA_ZCOPIES_RECEIVED] = connection->zcopies_received};
    return send_frame(connection, &cell, FLAG_CREDITS_ONLY | flags);
}

/* What waits in our backlog goes only while the program is inside MPI, so sends stop completing
 * until connection_find_room finds that it has gone. */
void connection_send(struct link *link, struct cell *cell) {
    assert(link->sent - link->connection->handled <= RING_CELLS || process_is_dead(link->rank));
    bool was_taken = send_frame(link->connection, cell, 0);
    memset(cell, 0, sizeof *cell); /* so what the next packet leaves unset is not sent */
    if (was_taken) return;
    link->connection->is_connected = false;
    link->room_until = link->sent;
}

static bool may_take_chunk(const struct connection *connection) {
    int64_t total = connection->network->sending;
    if (!connection->sending) return total < NETWORK_BYTES;
    return total < TIGHT_NETWORK_BYTES && connection->sending < CONNECTION_BYTES;
}

void *connection_take_chunk(struct link *link, int64_t bytes) {
    struct connection *connection = link->connection;
    network_lock(connection->network);
    if (may_take_chunk(connection) || process_is_dead(link->rank))
        connection->claimed = packet_take(connection->network, bytes);
    network_unlock(connection->network);
    return connection->claimed ? connection->claimed->chunk : NULL;
}

/* A peer accepts connections only inside MPI, so a long wait proves nothing by itself. No launcher
 * tells of a dynamic process's end, so a dynamic process is probed again, ever more rarely. */
static void check_reach(struct connection *connection, int64_t now) {
    if (now < connection->next_probe || connection_has_ended(connection)) return;
    connection->next_probe =
        connection->dynamic ? 2 * now - connection->connecting_since : INT64_MAX;
    int error = keepalive_probe(connection->link);
    /* A dynamic process that never knew of the connection may have ended in good order. */
    if (error && connection->dynamic && errno == ECONNREFUSED)
        connection->link->peer->stage = STAGE_EXITED;
    else if (error && !(job.survives_deaths && queue_awaits_death(connection->link->rank)))
        job_abort(MPI_ERR_OTHER, error_message(error));
}

/* When both ends connect at once, libfabric 1.17 may drop the connection that it has just made,
 * and what was sent on it. One that has carried a packet is safe, so greetings go until then. */
static void greet(struct connection *connection, bool is_idle) {
    int64_t now = clock_nanoseconds();
    if (!connection->greetings) {
        connection->connecting_since = now;
        connection->next_probe = now + (int64_t)2 * SECOND;
    }
    if (is_idle && now >= connection->next_greeting) {
        connection_tell(connection, FLAG_GREETING);
        connection->next_greeting = now + ((int64_t)GREETING_GAP << connection->greetings);
        connection->greetings += connection->greetings < MOST_DOUBLINGS;
    }
    check_reach(connection, now);
}

static bool has_connection(struct connection *connection) {
    network_lock(connection->network);
    connection->network->has_traffic = true;
    bool is_idle = !connection->sending;
    network_unlock(connection->network);
    if (connection->has_heard || (starts_at_once(connection) && connection->greetings))
        return connection->is_connected = is_idle;
    if (starts_at_once(connection)) {
        connection->greetings++;
        return connection->is_connected = connection_tell(connection, FLAG_GREETING);
    }
    greet(connection, is_idle);
    return false;
}

bool connection_find_room(struct link *link) {
    struct connection *connection = link->connection;
    if (process_is_dead(link->rank)) { /* what is sent is dropped */
        link->room_until = link->sent + RING_CELLS;
        return true;
    }
    if ((connection->dynamic && connection_has_ended(connection)) ||
        !connection_find_address(connection))
        return false;
    if (!connection->is_connected && !has_connection(connection)) return false;
    link->room_until = connection->handled + RING_CELLS;
    return link->sent != link->room_until;
}

bool connection_ask_for_credits(struct connection *connection) {
    struct link *link = connection->link;
    if (!link_claim(link)) return false;
    connection->flushed = ++link->sent;
    send_frame(connection, &(struct cell){.number = link->sent}, FLAG_WANTS_CREDITS);
    return true;
}

static bool flush(struct connection *connection) {
    if (connection_has_ended(connection)) return true;
    if (connection->flushed && (int32_t)(connection->handled - connection->flushed) < 0)
        return false;
    connection->flushed = 0;
    if (connection->handled == connection->link->sent) return true;
    connection_ask_for_credits(connection);
    return false;
}

bool connection_flush(struct port *port) {
    bool is_done = true;
    LIST_FOR_EACH (link, &port->endpoint->connections)
        is_done &= flush(CONTAINER_OF(link, struct connection, in_endpoint));
    return is_done;
}

bool connection_count_packets(const struct port *port, struct packet_counts *packets) {
    struct network *network = port->endpoint->network;
    network_lock(network);
    bool is_still = !network->zcopies_in_flight && list_is_empty(&port->endpoint->finished_zcopies);
    LIST_FOR_EACH (link, &port->endpoint->connections) {
        const struct connection *connection = CONTAINER_OF(link, struct connection, in_endpoint);
        packets->count += connection->packets_out + connection->packets_in;
        if (connection_has_ended(connection)) continue;
        packets->balance += connection->packets_out - connection->packets_in;
        is_still &= !connection->sending && !connection->awaits_address &&
                    (connection->has_heard || !connection->greetings);
    }
    network_unlock(network);
    return is_still;
}

void connection_settle(struct port *port) {
    LIST_FOR_EACH (link, &port->endpoint->connections) {
        struct connection *connection = CONTAINER_OF(link, struct connection, in_endpoint);
        connection->handled = connection->link->sent;
        connection->told = connection->link->received;
        connection->zcopies_handled = connection->zcopies_sent;
        connection->zcopies_told = connection->zcopies_received;
    }
}
