/* The receiver's side. It polls the rings of a few busy senders; the others set their pending bits.
 */
#include "transport/shm/shm.h"

#include <sched.h>

static void set_polled(struct link *link, bool polled) {
    atomic_store_explicit(&link->in->polled, polled, memory_order_relaxed);
    link->received_when_checked = link->received;
}

/* Gives a sender with a pending bit a free place among the polled, or now and then a silent one's
 * place. The displaced sender may have published a cell while it still read `polled` as true, so
 * every ring is also looked at in turn, and all of them before sleeping. */
static void consider_polling(struct port *port, struct link *link) {
    enum { PENDING_PER_REVIEW = 32 };
    struct link **place;
    if (port->polled_count < POLLED_LINKS) {
        place = &port->polled[port->polled_count++];
    } else {
        if (++port->pending_seen % PENDING_PER_REVIEW) return;
        place = &port->polled[port->pending_seen / PENDING_PER_REVIEW % POLLED_LINKS];
        bool was_busy = (*place)->received != (*place)->received_when_checked;
        set_polled(*place, was_busy);
        if (was_busy) return;
        atomic_fetch_or(port->pending_bits, shm_pending_bit_of((*place)->peer));
    }
    *place = link;
    set_polled(link, true);
}

void shm_close_input(struct link *link) {
    struct port *port = link->port;
    for (int i = 0; i < port->polled_count; i++)
        if (port->polled[i] == link) port->polled[i] = port->polled[--port->polled_count];
    region_unmap(&link->in_mapping);
}

static void map_ring(struct link *link, int file, int64_t offset) {
    struct extent pool = shm_rank_of(link->process)->lanes[link->lane].pool;
    job_require(region_map_own(file, (struct extent){offset, sizeof(struct ring)}, pool,
                               &link->in_mapping));
    link->in = (struct ring *)link->in_mapping.start;
}

static bool visit_ring(struct port *port, int sender, int64_t offset) {
    struct link *link = port->link_to(port, sender);
    if (!link->in_mapping.start) map_ring(link, link->process->group->file, offset);
    if (!link_peek(link)) return false;
    if (atomic_load_explicit(&link->in->polled, memory_order_relaxed)) return true; /* next poll */
    consider_polling(port, link);
    port->deliver(link);
    /* The protocol may leave cells for later, and nobody will set a pending bit for those again. */
    if (link_peek(link)) atomic_fetch_or(port->pending_bits, shm_pending_bit_of(link->peer));
    return true;
}

/* False while none of the host's ranks has sent anything on the lane. */
static bool has_section(struct port *port) {
    if (!port->section && node_memory->lane_sections[port->lane]) section_open(port);
    return port->section;
}

static bool visit_rank(struct port *port, int rank) {
    int64_t ring = *section_ring_offset(port, &node_memory->ranks[rank], port->self);
    return ring && visit_ring(port, rank, ring);
}

static bool visit(struct port *port, int local_index) {
    return has_section(port) && visit_rank(port, node_memory_locals(node_memory)[local_index]);
}

/* A sender's ring may have had its pending bit set while its earlier packets were still here. An
 * entry that is being filled may hide others, so until it is published the inbox counts as moving:
 * a wait must not sleep, or judge a sender to have sent nothing. */
static bool visit_inbox(struct port *port) {
    if (!has_section(port) || !port->quiet_in) return false;
    for (int taken = 0; taken < RING_CELLS; taken++) {
        int sender = inbox_take(port);
        if (sender == INBOX_BEING_FILLED) sched_yield();
        if (sender < 0) return taken || sender == INBOX_BEING_FILLED;
        visit_rank(port, sender);
    }
    atomic_fetch_or(port->pending_bits, shm_pending_bit_of(port->self));
    return true;
}

static bool visit_dynamics(struct port *port, uint64_t pending_bits) {
    bool moved = false;
    LIST_FOR_EACH (link, &port->dynamics) {
        struct dynamic_seat *seat = CONTAINER_OF(link, struct dynamic_seat, link);
        if (!(pending_bits & shm_pending_bit_of(seat->dynamic->process.shown))) continue;
        if (!seat->ring) seat->ring = dynamic_ring_find(seat->dynamic, port->lane);
        if (seat->ring) moved |= visit_ring(port, (int)seat->dynamic->process.number, seat->ring);
    }
    return moved;
}

static NOINLINE bool visit_in_turn(struct port *port, uint32_t turn) {
    bool moved = visit(port, (int)(turn % (uint32_t)job.local_count));
    return visit_dynamics(port, (uint64_t)1 << turn % 64) || moved;
}

static NOINLINE bool take_pending(struct port *port) {
    uint64_t pending_bits = atomic_exchange(port->pending_bits, 0);
    bool moved = visit_inbox(port);
    moved |= visit_dynamics(port, pending_bits);
    for (uint64_t bits = pending_bits; bits; bits &= bits - 1)
        for (int i = __builtin_ctzll(bits); i < job.local_count; i += 64) moved |= visit(port, i);
    return moved;
}

bool shm_poll(struct port *port) {
    enum { POLLS_PER_VISIT = 256 };
    bool moved = false;
    for (int i = 0; i < port->polled_count; i++)
        if (link_peek(port->polled[i])) {
            port->deliver(port->polled[i]);
            moved = true;
        }
    if (unlikely(atomic_load_explicit(port->pending_bits, memory_order_relaxed)))
        moved |= take_pending(port);
    if (unlikely(++port->polls % POLLS_PER_VISIT == 0))
        moved |= visit_in_turn(port, port->polls / POLLS_PER_VISIT);
    return moved;
}

bool shm_poll_thoroughly(struct port *port) {
    bool moved = visit_inbox(port);
    moved |= visit_dynamics(port, UINT64_MAX);
    for (int i = 0; i < job.local_count; i++) moved |= visit(port, i);
    return moved;
}
