/* Receiving packets. Whichever lane polls the netmod sorts what came by lane. */
#include "base/clock.h"
#include "base/error.h"
#include "job/diagnosis/failure_broadcast.h"
#include "transport/network/packet.h"

enum {
    POSTED_RECEIVES = 32,
    /* Looking at sockets is a system call, which would slow a rank that now talks only
     * within its host. So after this long without traffic, it looks only so often. */
    BUSY_TIME = 2 * MILLISECOND,
    QUIET_INTERVAL = 50 * MICROSECOND,
};

void endpoint_add(struct endpoint *endpoint, struct list *list, struct operation *operation) {
    list_append(list, &operation->link);
    if (endpoint == endpoint->network->polling_endpoint) return;
    port_mark_lane_used(endpoint->port->self, endpoint->port->lane);
    doorbell_ring(endpoint->port->self);
}

static bool is_for_this_job(const struct frame *frame) {
    uint64_t difference =
        (frame->secret[0] ^ node_memory->secret[0]) | (frame->secret[1] ^ node_memory->secret[1]);
    return !difference && frame->lane < LANE_COUNT;
}

/* PROCESS_UNKNOWN unless it is a process that this one reaches through the network. */
static process_t sender_of(const struct frame *frame) {
    if (!frame->job_key)
        return frame->rank >= 0 && frame->rank < job.size &&
                       !node_memory_has_rank(node_memory, frame->rank)
                   ? frame->rank
                   : PROCESS_UNKNOWN;
    const struct dynamic_process *dynamic =
        dynamic_find((struct identity){frame->job_key, frame->rank});
    return dynamic && !dynamic_is_near(dynamic) ? dynamic->process.number : PROCESS_UNKNOWN;
}

/* Where no launcher tells that a process has ended at rest, a failure to reach it is the only sign.
 * That may be the next completion, so this cannot wait for the packet's lane. */
static COLD void note_rest(process_t sender) {
    if (sender != PROCESS_UNKNOWN && (sender >= job.size || job_is_foreign()))
        process_shown(sender)->is_resting = true;
}

/* Anyone can send to the netmod, so what is not ours is dropped without a word. */
static void complete_receive(struct network *network, struct operation *operation, int64_t length) {
    struct packet *packet = CONTAINER_OF(operation, struct packet, operation);
    network->posted_receives--;
    if (length < 0 && is_for_this_job(&packet->frame) &&
        sender_of(&packet->frame) != PROCESS_UNKNOWN)
        queue_fail(network, (int)sender_of(&packet->frame), "a packet arrived in part");
    if (length < SHORTEST_FRAME || !is_for_this_job(&packet->frame))
        return packet_give_back(network, packet);
    packet->length = max64(length, sizeof packet->frame);
    memset((char *)&packet->frame + length, 0, (size_t)(packet->length - length));
    if (unlikely(packet->frame.flags & FLAG_RESTING)) note_rest(sender_of(&packet->frame));
    struct endpoint *endpoint = network->endpoints[packet->frame.lane];
    if (!endpoint) return packet_give_back(network, packet);
    if (endpoint != network->polling_endpoint) packet = packet_shrink(network, packet);
    endpoint_add(endpoint, &endpoint->arrivals, &packet->operation);
}

static void post_receive(struct network *network) {
    struct packet *packet = packet_take(network, NETWORK_CHUNK_BYTES);
    packet->frame.rank = -1; /* in case the receive fails before anything is written */
    packet->frame.job_key = 0;
    packet->operation = (struct operation){{.verb = NETMOD_RECEIVE,
                                            &packet->frame,
                                            sizeof packet->frame + NETWORK_CHUNK_BYTES,
                                            packet->region},
                                           .rank = -1,
                                           complete_receive};
    queue_post(network, &packet->operation);
}

static bool look_at_network(struct network *network, const struct endpoint *endpoint,
                            bool thoroughly) {
    int64_t now = clock_nanoseconds();
    if (network->has_traffic) network->last_traffic = now;
    if (!thoroughly && network_can(network, NETMOD_ON_SOCKETS) &&
        now - network->last_traffic > BUSY_TIME && now - network->last_look < QUIET_INTERVAL)
        return false;
    network->last_look = now;
    for (; network->posted_receives < POSTED_RECEIVES; network->posted_receives++)
        post_receive(network);
    network->polling_endpoint = endpoint;
    return network->has_traffic = queue_poll(network);
}

/* A packet may come for a lane that is not polled yet. Sorting it changes that. */
static bool look_at_other_networks(const struct endpoint *endpoint) {
    bool moved = false;
    for (struct network *other = endpoint->network->next; other != endpoint->network;
         other = other->next) {
        network_lock(other);
        moved |= look_at_network(other, endpoint, true);
        network_unlock(other);
    }
    return moved;
}

static _Noreturn COLD void refuse_packet(const struct link *link) {
    job_abort(MPI_ERR_INTERN, error_message(link_error("got a damaged packet from", link,
                                                       "its lengths or numbers do not agree")));
}

/* The host's ranks share the mark, and one that reads an old packet must not clear it. So only a
 * connection that has seen it set does, and any later rest is then announced on that connection
 * too. */
static COLD void take_change_of_rest(struct connection *connection) {
    connection->peer_rests = !connection->peer_rests;
    if (connection->peer_rests)
        note_rest(connection->link->rank);
    else
        connection->link->peer->is_resting = false;
}

/* A peer sends nothing but greetings until it has heard from here, which took its address. Without
 * connections it goes on at once, and may overtake its greeting. */
static COLD void take_first_packet(struct connection *connection, const struct packet *packet) {
    int rank = connection->link->rank;
    size_t length = (size_t)packet->length - sizeof packet->frame;
    if (!connection->dynamic && packet->frame.flags & FLAG_GREETING)
        address_store(node_memory, node_memory_file, rank, packet->chunk, length);
    if (!connection_find_address(connection)) {
        if (network_can(connection->network, NETMOD_IS_CONNECTIONLESS)) return;
        refuse_packet(connection->link);
    }
    if (!connection->dynamic) keepalive_offer(connection->link);
    connection->has_heard = true;
}

static void take_credits(struct link *link, const struct frame *frame) {
    struct connection *connection = link->connection;
    if (unlikely(!(frame->flags & FLAG_RESTING) == connection->peer_rests))
        take_change_of_rest(connection);
    uint32_t zcopies = (uint32_t)frame->cell.extra[EXTRA_ZCOPIES_RECEIVED];
    if (frame->flags & FLAG_CREDITS_ONLY && (int32_t)(zcopies - connection->zcopies_handled) > 0)
        connection->zcopies_handled = zcopies;
    connection->packets_in += !(frame->flags & FLAG_GREETING);
    uint32_t unhandled = (link->sent - frame->handled) % (1U << HANDLED_BITS);
    if (unhandled >= 1U << (HANDLED_BITS - 1)) refuse_packet(link); /* more than was sent */
    if (unhandled > link->sent - connection->handled) return;
    connection->handled = link->sent - unhandled;
    bool refuses = frame->flags & FLAG_REFUSES_EAGER || link->peer->death_number;
    if (refuses != link_peer_refuses_eager(link)) link->peer->refuses_eager[link->lane] = refuses;
}

/* Shows the protocol the packet's cell, as the only one in the ring. */
static void deliver(struct link *link, struct packet *packet) {
    struct cell *cell = &link->in->cells[link->received % RING_CELLS];
    int64_t chunk_bytes = packet->length - (int64_t)sizeof packet->frame;
    memcpy(cell, &packet->frame.cell, sizeof *cell);
    if (chunk_bytes) cell->chunk = (int64_t)((uintptr_t)packet->chunk - (uintptr_t)cell);
    if ((chunk_bytes && chunk_bytes != cell->bytes) ||
        !link->port->is_valid(link, cell, chunk_bytes > 0))
        refuse_packet(link);
    link->port->deliver(link);
    cell->number--; /* to one that no link expects in this place */
}

static uint32_t lead_of(const struct link *link, const struct list *entry) {
    return CONTAINER_OF(entry, struct packet, operation.link)->frame.cell.number - link->received;
}

static void keep_in_order(struct link *link, struct packet *packet) {
    struct list *out_of_order = &link->connection->out_of_order, *before = out_of_order->previous;
    uint32_t lead = lead_of(link, &packet->operation.link);
    while (before != out_of_order && lead_of(link, before) > lead) before = before->previous;
    if (!lead || lead > RING_CELLS || (before != out_of_order && lead_of(link, before) == lead))
        refuse_packet(link);
    if (lead > 1) {
        network_lock(link->connection->network);
        packet = packet_shrink(link->connection->network, packet);
        network_unlock(link->connection->network);
    }
    list_append(before->next, &packet->operation.link);
}

/* Moves the packets that are finished with to `spent`. */
static void take_arrival(struct port *port, struct packet *packet, struct list *spent) {
    process_t sender = sender_of(&packet->frame);
    if (sender == PROCESS_UNKNOWN || process_is_dead(sender))
        return list_append(spent, &packet->operation.link);
    struct link *link = port->link_to(port, (int)sender);
    struct connection *connection = link->connection;
    if (unlikely(!connection->has_heard)) take_first_packet(connection, packet);
    take_credits(link, &packet->frame);
    if (connection->dynamic) dynamic_connection_take_flags(connection, packet->frame.flags);
    /* A dynamic process that no group holds may be forgotten at any moment, unless it had a
     * connection already. */
    uint32_t parting = packet->frame.flags & FLAG_PARTING;
    if (packet->frame.flags & FLAG_GREETING &&
        (!connection->dynamic || connection->dynamic->group_count > 0 || parting))
        connection_tell(connection, parting);
    if (packet->frame.flags & FLAG_CREDITS_ONLY) return list_append(spent, &packet->operation.link);
    keep_in_order(link, packet);
    bool owes_credits = false;
    while (!list_is_empty(&connection->out_of_order) &&
           lead_of(link, connection->out_of_order.next) == 1) {
        packet = CONTAINER_OF(connection->out_of_order.next, struct packet, operation.link);
        list_remove(&packet->operation.link);
        list_append(spent, &packet->operation.link);
        owes_credits |= packet->frame.flags & FLAG_WANTS_CREDITS;
        if (packet->frame.flags & FLAG_WANTS_CREDITS)
            link->received++;
        else
            deliver(link, packet);
    }
    bool must_refuse =
        port->self->refuses_eager[port->lane] && list_is_empty(&connection->in_refused);
    if (owes_credits || must_refuse || link->received - connection->told >= RING_CELLS / 2)
        connection_send_credits(connection);
}

static void move_all(struct list *from, struct list *to) {
    list_append(from, to);
    list_remove(from);
}

static void finish_all(struct port *port, struct list *arrivals, struct list *zcopies) {
    struct list spent;
    list_init(&spent);
    LIST_FOR_EACH (link, arrivals)
        take_arrival(port, CONTAINER_OF(link, struct packet, operation.link), &spent);
    LIST_FOR_EACH (link, zcopies) zcopy_finish(CONTAINER_OF(link, struct operation, link));
    network_lock(port->endpoint->network);
    LIST_FOR_EACH (link, &spent)
        packet_give_back(port->endpoint->network,
                         CONTAINER_OF(link, struct packet, operation.link));
    network_unlock(port->endpoint->network);
}

uint32_t connection_count_polls(const struct port *port) {
    return atomic_load_explicit(&port->endpoint->polls, memory_order_relaxed);
}

NOINLINE bool connection_poll(struct port *port, bool thoroughly) {
    struct endpoint *endpoint = port->endpoint;
    atomic_store_explicit(&endpoint->polls, connection_count_polls(port) + 1, memory_order_relaxed);
    if (!list_is_empty(&endpoint->refused) && !port->self->refuses_eager[port->lane])
        LIST_FOR_EACH (link, &endpoint->refused)
            connection_send_credits(CONTAINER_OF(link, struct connection, in_refused));
    if (!list_is_empty(&endpoint->dynamic_connections)) dynamic_connections_check(endpoint);
    struct list arrivals, zcopies;
    bool checks_keepalive = port->lane == 0 && (thoroughly || keepalive_is_broken());
    network_lock(port->endpoint->network);
    bool moved = look_at_network(endpoint->network, endpoint, thoroughly || checks_keepalive);
    move_all(&endpoint->arrivals, &arrivals);
    move_all(&endpoint->finished_zcopies, &zcopies);
    network_unlock(port->endpoint->network);
    if (checks_keepalive) moved |= look_at_other_networks(endpoint);
    if (checks_keepalive && !moved) keepalive_check();
    if (list_is_empty(&arrivals) && list_is_empty(&zcopies)) return moved;
    finish_all(port, &arrivals, &zcopies);
    return true;
}
