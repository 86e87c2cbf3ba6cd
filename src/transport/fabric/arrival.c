/* Receiving packets. Whichever lane polls the endpoint sorts what came by lane. */
#include "base/clock.h"
#include "base/error.h"
#include "job/bulletin.h"
#include "transport/fabric/packet.h"

enum {
    POSTED_RECEIVES = 32,
    /* Looking at the network can be a system call, which would slow a rank that now talks only
     * within its host. So after this long without traffic, it looks only so often. */
    BUSY_TIME = 2 * MILLISECOND,
    QUIET_INTERVAL = 50 * MICROSECOND,
};

static int posted_count;
static bool has_traffic;
static int64_t last_traffic, last_look;
static const struct harbor *polling_harbor;

void harbor_expect_traffic(void) { has_traffic = true; }

void harbor_add(struct harbor *harbor, struct list *list, struct operation *operation) {
    list_append(list, &operation->link);
    if (harbor == polling_harbor) return;
    port_mark_lane_used(harbor->port->self, harbor->port->lane);
    doorbell_ring(harbor->port->self);
}

static bool is_for_this_job(const struct frame *frame) {
    uint64_t difference =
        (frame->secret[0] ^ node_memory->secret[0]) | (frame->secret[1] ^ node_memory->secret[1]);
    return !difference && frame->lane < LANE_COUNT;
}

/* PROCESS_UNKNOWN unless it is a process that this one reaches through the network. */
static process_t sender_of(const struct frame *frame) {
    if (frame->job_key == job.key)
        return frame->rank >= 0 && frame->rank < job.size &&
                       !node_memory_has_rank(node_memory, frame->rank)
                   ? frame->rank
                   : PROCESS_UNKNOWN;
    const struct guest *guest = guest_find((struct identity){frame->job_key, frame->rank});
    return guest && !guest_is_near(guest) ? guest->process : PROCESS_UNKNOWN;
}

/* Where no launcher tells that a process has ended at rest, a failure to reach it is the only sign.
 * That may be the next completion, so this cannot wait for the packet's lane. */
static COLD void note_rest(process_t sender) {
    if (sender != PROCESS_UNKNOWN && (sender >= job.size || job_is_foreign()))
        process_shown(sender)->is_resting = true;
}

/* Anyone can send to the endpoint, so what is not ours is dropped without a word. */
static void complete_receive(struct operation *operation, int64_t length) {
    struct packet *packet = CONTAINER_OF(operation, struct packet, operation);
    posted_count--;
    if (length < 0 && is_for_this_job(&packet->frame) &&
        sender_of(&packet->frame) != PROCESS_UNKNOWN)
        queue_fail((int)sender_of(&packet->frame), "a packet arrived in part");
    if (length < (int64_t)sizeof packet->frame || !is_for_this_job(&packet->frame))
        return packet_give_back(packet);
    packet->length = length;
    if (unlikely(packet->frame.flags & FLAG_RESTING)) note_rest(sender_of(&packet->frame));
    struct harbor *harbor = harbors[packet->frame.lane];
    harbor_add(harbor, &harbor->arrivals, operation);
}

static ssize_t post_receive(struct operation *operation) {
    struct packet *packet = CONTAINER_OF(operation, struct packet, operation);
    packet->frame.rank = -1; /* in case the receive fails before anything is written */
    return fi_recv(endpoint.ep, &packet->frame, sizeof packet->frame + sizeof packet->chunk,
                   descriptor_of(packet->region), FI_ADDR_UNSPEC, operation);
}

static bool look_at_network(const struct harbor *harbor, bool thoroughly) {
    int64_t now = clock_nanoseconds();
    if (has_traffic) last_traffic = now;
    if (!thoroughly && now - last_traffic > BUSY_TIME && now - last_look < QUIET_INTERVAL)
        return false;
    last_look = now;
    for (; posted_count < POSTED_RECEIVES; posted_count++) {
        struct operation *operation = &packet_take()->operation;
        *operation = (struct operation){.rank = -1, post_receive, complete_receive};
        queue_post(operation);
    }
    polling_harbor = harbor;
    return has_traffic = queue_poll();
}

static _Noreturn COLD void refuse_packet(const struct link *link) {
    job_abort(MPI_ERR_INTERN, error_message(fabric_error("got a damaged packet from", link->rank,
                                                         "its lengths or numbers do not agree")));
}

/* The host's ranks share the mark, and one that reads an old packet must not clear it. So only a
 * wire that has seen it set does, and any later rest is then announced on that wire too. */
static COLD void take_change_of_rest(struct wire *wire) {
    wire->peer_rests = !wire->peer_rests;
    if (wire->peer_rests)
        note_rest(wire->link->rank);
    else
        wire->link->peer->is_resting = false;
}

/* A peer sends nothing but greetings until it has heard from here, which took its address. */
static COLD void take_first_packet(struct wire *wire, const struct packet *packet) {
    int rank = wire->link->rank;
    size_t length = (size_t)packet->length - sizeof packet->frame;
    if (!wire->guest && packet->frame.flags & FLAG_GREETING)
        node_memory_store_address(node_memory, rank, packet->chunk, length);
    if (!wire_find_address(wire)) refuse_packet(wire->link);
    if (!wire->guest) lifeline_offer(rank);
    wire->has_heard = true;
}

static void take_news(struct link *link, const struct frame *frame) {
    struct wire *wire = link->wire;
    if (unlikely(!(frame->flags & FLAG_RESTING) == wire->peer_rests)) take_change_of_rest(wire);
    uint32_t bulks = (uint32_t)frame->cell.extra[EXTRA_BULKS_RECEIVED];
    if (frame->flags & FLAG_NEWS_ONLY && (int32_t)(bulks - wire->bulks_handled) > 0)
        wire->bulks_handled = bulks;
    wire->packets_in += !(frame->flags & FLAG_GREETING);
    if ((int32_t)(frame->handled - link->sent) > 0) refuse_packet(link);
    if ((int32_t)(frame->handled - wire->handled) < 0) return;
    wire->handled = frame->handled;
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
        !link->port->is_sound(link, cell, chunk_bytes > 0))
        refuse_packet(link);
    link->port->deliver(link);
    cell->number--; /* to one that no link expects in this place */
}

static uint32_t lead_of(const struct link *link, const struct list *entry) {
    return CONTAINER_OF(entry, struct packet, operation.link)->frame.cell.number - link->received;
}

static void keep_in_order(struct link *link, struct list *entry) {
    struct list *early = &link->wire->early, *before = early->previous;
    uint32_t lead = lead_of(link, entry);
    while (before != early && lead_of(link, before) > lead) before = before->previous;
    if (!lead || lead > RING_CELLS || (before != early && lead_of(link, before) == lead))
        refuse_packet(link);
    list_append(before->next, entry);
}

/* Moves the packets that are finished with to `spent`. */
static void take_arrival(struct port *port, struct packet *packet, struct list *spent) {
    process_t sender = sender_of(&packet->frame);
    if (sender == PROCESS_UNKNOWN || process_is_dead(sender))
        return list_append(spent, &packet->operation.link);
    struct link *link = port->link_to(port, (int)sender);
    struct wire *wire = link->wire;
    if (unlikely(!wire->has_heard)) take_first_packet(wire, packet);
    take_news(link, &packet->frame);
    if (wire->guest) guest_wire_take_flags(wire, packet->frame.flags);
    /* A guest that no group holds may be forgotten at any moment, unless it had a wire already. */
    uint32_t parting = packet->frame.flags & FLAG_PARTING;
    if (packet->frame.flags & FLAG_GREETING &&
        (!wire->guest || wire->guest->group_count > 0 || parting))
        wire_tell(wire, parting);
    if (packet->frame.flags & FLAG_NEWS_ONLY) return list_append(spent, &packet->operation.link);
    keep_in_order(link, &packet->operation.link);
    bool owes_news = false;
    while (!list_is_empty(&wire->early) && lead_of(link, wire->early.next) == 1) {
        packet = CONTAINER_OF(wire->early.next, struct packet, operation.link);
        list_remove(&packet->operation.link);
        list_append(spent, &packet->operation.link);
        owes_news |= packet->frame.flags & FLAG_WANTS_NEWS;
        if (packet->frame.flags & FLAG_WANTS_NEWS)
            link->received++;
        else
            deliver(link, packet);
    }
    bool must_refuse = port->self->refuses_eager[port->lane] && list_is_empty(&wire->in_refused);
    if (owes_news || must_refuse || link->received - wire->told >= RING_CELLS / 2)
        wire_tell_news(wire);
}

static void move_all(struct list *from, struct list *to) {
    list_append(from, to);
    list_remove(from);
}

static void finish_all(struct port *port, struct list *arrivals, struct list *bulks) {
    struct list spent;
    list_init(&spent);
    LIST_FOR_EACH (link, arrivals)
        take_arrival(port, CONTAINER_OF(link, struct packet, operation.link), &spent);
    LIST_FOR_EACH (link, bulks) bulk_finish(CONTAINER_OF(link, struct operation, link));
    endpoint_lock();
    LIST_FOR_EACH (link, &spent)
        packet_give_back(CONTAINER_OF(link, struct packet, operation.link));
    endpoint_unlock();
}

NOINLINE bool wire_poll(struct port *port, bool thoroughly) {
    struct harbor *harbor = port->harbor;
    if (!list_is_empty(&harbor->refused) && !port->self->refuses_eager[port->lane])
        LIST_FOR_EACH (link, &harbor->refused)
            wire_tell_news(CONTAINER_OF(link, struct wire, in_refused));
    if (!list_is_empty(&harbor->guest_wires)) guest_wires_check(harbor);
    struct list arrivals, bulks;
    bool checks_lifeline = port->lane == 0 && (thoroughly || lifeline_is_broken());
    endpoint_lock();
    bool moved = look_at_network(harbor, thoroughly || checks_lifeline);
    move_all(&harbor->arrivals, &arrivals);
    move_all(&harbor->finished_bulks, &bulks);
    endpoint_unlock();
    if (checks_lifeline && !moved) lifeline_check();
    if (list_is_empty(&arrivals) && list_is_empty(&bulks)) return moved;
    finish_all(port, &arrivals, &bulks);
    return true;
}
