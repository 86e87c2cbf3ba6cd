/* Sending packets. */
#include "base/clock.h"
#include "base/error.h"
#include "job/bulletin.h"
#include "transport/fabric/packet.h"

#include <errno.h>
#include <stdlib.h>

/* Bounds the memory that a peer which is not listening can tie up. */
enum { PACKETS_PER_WIRE = 32 };

/* The gap between greetings doubles from this. Only the first few may fail. */
enum { GREETING_GAP = 20 * MILLISECOND, FALLIBLE_GREETINGS = 5, MOST_DOUBLINGS = 16 };

struct harbor *harbors[LANE_COUNT];

int wire_open_port(struct port *port) {
    struct harbor *harbor = aligned_alloc(_Alignof(struct harbor), sizeof *harbor);
    if (!harbor) return error_no_memory("the network");
    memset(&harbor->in, 0, offsetof(struct ring, spare_chunk));
    harbor->out.polled = false;
    harbor->port = port;
    list_init(&harbor->wires);
    list_init(&harbor->guest_wires);
    harbor->next_check = 0;
    list_init(&harbor->refused);
    list_init(&harbor->arrivals);
    list_init(&harbor->finished_bulks);
    harbors[port->lane] = port->harbor = harbor;
    return MPI_SUCCESS;
}

void wire_close_ports(void) {
    for (int lane = 0; lane < LANE_COUNT; lane++)
        if (harbors[lane]) harbors[lane]->port->harbor = NULL;
}

int wire_attach(struct link *link) {
    struct wire *wire = calloc(1, sizeof *wire);
    if (!wire) return error_no_memory("a connection to another host");
    wire->address = FI_ADDR_NOTAVAIL;
    struct harbor *harbor = link->port->harbor;
    wire->link = link;
    list_init(&wire->early);
    list_init(&wire->in_refused);
    wire->guest = guest_of(link->rank);
    list_append(wire->guest ? &harbor->guest_wires : &harbor->wires, &wire->in_harbor);
    link->wire = wire;
    link->in = &harbor->in;
    link->out = &harbor->out;
    link->is_pull_denied = true;
    return MPI_SUCCESS;
}

bool wire_find_address(struct wire *wire) {
    if (wire->address != FI_ADDR_NOTAVAIL) return true;
    endpoint_lock();
    int error = endpoint_address_of(wire->link->rank, &wire->address);
    endpoint_unlock();
    if (error) job_abort(error_class_of(error), error_message(error));
    wire->awaits_address = wire->address == FI_ADDR_NOTAVAIL;
    return !wire->awaits_address;
}

bool wire_has_heard(const struct link *link) { return link->wire->has_heard; }

static void address_frame(struct wire *wire, struct frame *frame, uint32_t flags) {
    const struct link *link = wire->link;
    list_remove(&wire->in_refused);
    if (atomic_load_explicit(&link->port->self->refuses_eager[link->lane], memory_order_relaxed)) {
        flags |= FLAG_REFUSES_EAGER;
        list_append(&link->port->harbor->refused, &wire->in_refused);
    }
    wire->knows_of_rest = link->port->self->is_resting;
    if (wire->knows_of_rest) flags |= FLAG_RESTING;
    memcpy(frame->secret, wire->guest ? wire->guest->card.secret : node_memory->secret,
           sizeof frame->secret);
    frame->job_key = job.key;
    frame->rank = job.rank;
    frame->handled = wire->told = link->received;
    frame->lane = (uint32_t)link->lane;
    frame->flags = flags;
}

static ssize_t post_packet(struct operation *operation) {
    struct packet *packet = CONTAINER_OF(operation, struct packet, operation);
    return fi_send(endpoint.ep, &packet->frame, (size_t)packet->length,
                   descriptor_of(packet->region), packet->wire->address, operation);
}

static void complete_packet(struct operation *operation, int64_t unused) {
    (void)unused;
    struct packet *packet = CONTAINER_OF(operation, struct packet, operation);
    packet->wire->sending--;
    packet_give_back(packet);
}

/* Returns whether the provider took the packet at once, and not just our backlog. */
static bool send_packet(struct wire *wire, struct packet *packet) {
    if (process_is_dead(wire->link->rank)) {
        packet_give_back(packet);
        return true;
    }
    harbor_expect_traffic();
    /* Only a completion shows that the connection works, or tells which peer has ended. */
    bool is_parting = packet->frame.flags & FLAG_PARTING;
    if (wire->is_connected && !wire->guest && !wire->peer_rests && !is_parting &&
        (size_t)packet->length <= endpoint.info->tx_attr->inject_size &&
        queue_accepts(fi_inject(endpoint.ep, &packet->frame, (size_t)packet->length, wire->address),
                      wire->link->rank)) {
        packet_give_back(packet);
        return true;
    }
    bool may_fail =
        is_parting || (packet->frame.flags & FLAG_GREETING && wire->greetings < FALLIBLE_GREETINGS);
    packet->wire = wire;
    packet->operation =
        (struct operation){.rank = wire->link->rank,
                           .post = post_packet,
                           .complete = complete_packet,
                           .is_expendable = wire->guest || wire->peer_rests || may_fail ||
                                            node_memory->survives_deaths,
                           .may_fail = may_fail};
    wire->sending++;
    return queue_post(&packet->operation);
}

static bool send_frame(struct wire *wire, const struct cell *cell, uint32_t flags) {
    endpoint_lock();
    struct packet *packet = !flags && wire->claimed ? wire->claimed : packet_take();
    packet->length = sizeof packet->frame;
    if (packet == wire->claimed) {
        packet->length += cell->bytes;
        wire->claimed = NULL;
    }
    if (flags & FLAG_GREETING && !wire->has_heard) { /* so that the answer needs no look-up */
        memcpy(packet->chunk, process_address(job.rank), sizeof(struct network_address));
        packet->length += sizeof(struct network_address);
    }
    address_frame(wire, &packet->frame, flags);
    wire->packets_out += !(flags & FLAG_GREETING);
    memcpy(&packet->frame.cell, cell, sizeof *cell);
    bool was_taken = send_packet(wire, packet);
    endpoint_unlock();
    return was_taken;
}

void wire_tell(struct wire *wire, uint32_t flags) {
    if ((wire->guest && wire_has_ended(wire)) || !wire_find_address(wire)) return;
    wire->bulks_told = wire->bulks_received;
    struct cell cell = {.extra[EXTRA_BULKS_RECEIVED] = wire->bulks_received};
    send_frame(wire, &cell, FLAG_NEWS_ONLY | flags);
}

/* What waits in our backlog goes only while the program is inside MPI, so sends stop completing
 * until wire_find_room finds that it has gone. */
void wire_send(struct link *link, const struct cell *cell) {
    if (send_frame(link->wire, cell, 0)) return;
    link->wire->is_connected = false;
    link->room_until = link->sent;
}

void *wire_take_chunk(struct link *link) {
    struct wire *wire = link->wire;
    endpoint_lock();
    if (wire->sending < PACKETS_PER_WIRE || process_is_dead(link->rank))
        wire->claimed = packet_take();
    endpoint_unlock();
    return wire->claimed ? wire->claimed->chunk : NULL;
}

/* A peer accepts connections only inside MPI, so a long wait proves nothing by itself. No launcher
 * tells of a guest's end, so a guest is probed again, ever more rarely. */
static void check_reach(struct wire *wire, int64_t now) {
    if (now < wire->next_probe || wire_has_ended(wire)) return;
    wire->next_probe = wire->guest ? 2 * now - wire->connecting_since : INT64_MAX;
    int error = lifeline_probe(wire->link->rank);
    /* A guest that never knew of the wire may have ended in good order. */
    if (error && wire->guest && errno == ECONNREFUSED)
        wire->link->peer->stage = STAGE_EXITED;
    else if (error && !(node_memory->survives_deaths && queue_awaits_death(wire->link->rank)))
        job_abort(MPI_ERR_OTHER, error_message(error));
}

/* When both ends connect at once, libfabric 1.17 may drop the connection that it has just made,
 * and what was sent on it. One that has carried a packet is safe, so greetings go until then. */
static void greet(struct wire *wire, bool is_idle) {
    int64_t now = clock_nanoseconds();
    if (!wire->greetings) {
        wire->connecting_since = now;
        wire->next_probe = now + (int64_t)2 * SECOND;
    }
    if (is_idle && now >= wire->next_greeting) {
        wire_tell(wire, FLAG_GREETING);
        wire->next_greeting = now + ((int64_t)GREETING_GAP << wire->greetings);
        wire->greetings += wire->greetings < MOST_DOUBLINGS;
    }
    check_reach(wire, now);
}

static bool has_connection(struct wire *wire) {
    endpoint_lock();
    harbor_expect_traffic();
    bool is_idle = !wire->sending;
    endpoint_unlock();
    if (!wire->has_heard) greet(wire, is_idle);
    return wire->is_connected = wire->has_heard && is_idle;
}

bool wire_find_room(struct link *link) {
    struct wire *wire = link->wire;
    if (process_is_dead(link->rank)) { /* what is sent is dropped */
        link->room_until = link->sent + RING_CELLS;
        return true;
    }
    if ((wire->guest && wire_has_ended(wire)) || !wire_find_address(wire)) return false;
    if (!wire->is_connected && !has_connection(wire)) return false;
    link->room_until = wire->handled + RING_CELLS;
    return link->sent != link->room_until;
}

bool wire_ask_for_news(struct wire *wire) {
    struct link *link = wire->link;
    if (!link_claim(link)) return false;
    wire->flushed = ++link->sent;
    send_frame(wire, &(struct cell){.number = link->sent}, FLAG_WANTS_NEWS);
    return true;
}

static bool flush(struct wire *wire) {
    if (wire_has_ended(wire)) return true;
    if (wire->flushed && (int32_t)(wire->handled - wire->flushed) < 0) return false;
    wire->flushed = 0;
    if (wire->handled == wire->link->sent) return true;
    wire_ask_for_news(wire);
    return false;
}

bool wire_flush(struct port *port) {
    bool is_done = true;
    LIST_FOR_EACH (link, &port->harbor->wires)
        is_done &= flush(CONTAINER_OF(link, struct wire, in_harbor));
    return is_done;
}

bool wire_count_packets(const struct port *port, struct packet_counts *packets) {
    endpoint_lock();
    bool is_still = !bulks_in_flight && list_is_empty(&port->harbor->finished_bulks);
    LIST_FOR_EACH (link, &port->harbor->wires) {
        const struct wire *wire = CONTAINER_OF(link, struct wire, in_harbor);
        packets->count += wire->packets_out + wire->packets_in;
        if (wire_has_ended(wire)) continue;
        packets->balance += wire->packets_out - wire->packets_in;
        is_still &=
            !wire->sending && !wire->awaits_address && (wire->has_heard || !wire->greetings);
    }
    endpoint_unlock();
    return is_still;
}

void wire_settle(struct port *port) {
    LIST_FOR_EACH (link, &port->harbor->wires) {
        struct wire *wire = CONTAINER_OF(link, struct wire, in_harbor);
        wire->handled = wire->link->sent;
        wire->told = wire->link->received;
        wire->bulks_handled = wire->bulks_sent;
        wire->bulks_told = wire->bulks_received;
    }
}
