#include "core/progress.h"

#include "core/liveness/failure_notices.h"

/* Polling a lane that another thread is busy with only takes cache lines from it, so a thread
 * turns to lanes that it has never used once in so many rounds. */
enum { IDLE_ROUNDS_PER_TOUR = 16, BUSY_ROUNDS_PER_TOUR = 1024 };

static bool poll_lane(struct lane *lane, bool thoroughly) {
    return progress_lane(lane) || (thoroughly && port_poll_thoroughly(&lane->port));
}

/* A lane that is locked is in good hands, unless we are about to sleep. */
static bool poll_lane_if_free(int index, bool thoroughly) {
    struct lane *lane = &lanes[index];
    if (!threads_active()) return poll_lane(lane, thoroughly);
    if (thoroughly)
        bias_acquire(&lane->bias, &lane->lock, lock_acquire_after_others);
    else if (!bias_try(&lane->bias, &lane->lock))
        return false;
    lanes_held.depths[index] = 1;
    bool moved = poll_lane(lane, thoroughly);
    lane_unlock_shared(lane, moved);
    return moved;
}

static bool poll_lanes(uint32_t chosen, bool thoroughly) {
    static THREAD_LOCAL int until_tour;
    uint32_t in_use =
        1 | atomic_load_explicit(&lanes->port.self->further_lanes, memory_order_relaxed);
    if (until_tour <= 0) until_tour = BUSY_ROUNDS_PER_TOUR;
    if (thoroughly || !threads_active() || job.crowded || until_tour == BUSY_ROUNDS_PER_TOUR)
        chosen |= in_use;
    bool moved = false;
    for (; chosen; chosen &= chosen - 1)
        moved |= poll_lane_if_free(__builtin_ctz(chosen), thoroughly);
    until_tour -= moved ? 1 : BUSY_ROUNDS_PER_TOUR / IDLE_ROUNDS_PER_TOUR;
    return moved;
}

bool progress_all_lanes(struct waiter *waiter, process_t awaited, bool thoroughly) {
    struct lane_holder held = lanes_held;
    struct lane *own = held.any ? &lanes[__builtin_ctzll(held.any) / 8] : NULL;
    if (own) {
        lanes_held.any = 0;
        bias_release(&own->bias, &own->lock);
        /* The caller may have done what another thread sleeps for, just before this wait began. */
        if (!waiter || !waiter->spins) doorbell_ring(own->port.self);
    }
    bool moved = poll_lanes(held.used, thoroughly);
    if (notices_need_attention()) moved |= notices_attend(thoroughly);
    if (waiter && moved) waiter_reset(waiter);
    if (waiter && !moved) waiter_pause(waiter, awaited, liveness_check);
    if (own) {
        bias_acquire(&own->bias, &own->lock, lock_acquire_after_others);
        lanes_held.any = held.any;
    }
    return moved;
}

bool progress_for_last_words(bool has_moved) {
    has_moved |= progress_thoroughly();
    if (has_moved) peer_exit_is_imminent = false;
    return has_moved;
}
