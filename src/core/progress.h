/* Advancing everything that is in flight, and waiting while doing so. A caller may hold a lane's
 * lock: these functions let go of it meanwhile, so what it guards may change. */
#pragma once

#include "core/lane.h"
#include "core/liveness/liveness.h"

static inline bool progress_lane(struct lane *lane) {
    bool moved = port_poll(&lane->port);
    if (!list_is_empty(&lane->tasks)) moved |= lane_run_tasks(lane);
    return moved;
}

static inline bool progress_is_simple(void) {
    return !threads_active() &&
           likely(!atomic_load_explicit(&lanes->port.self->further_lanes, memory_order_relaxed));
}

/* The general case of the functions below; `waiter` may be NULL. A thorough round skips no ring,
 * and no lane that another thread holds. */
bool progress_all_lanes(struct waiter *waiter, process_t awaited, bool thoroughly);

static inline bool progress_thoroughly(void) {
    return progress_all_lanes(NULL, PROCESS_UNKNOWN, true);
}

/* Follows a round with a thorough one: see peer_exit_is_imminent. */
COLD bool progress_for_last_words(bool has_moved);

/* One round. Returns whether anything moved. */
static inline bool progress(void) {
    bool moved = progress_is_simple() ? progress_lane(lanes)
                                      : progress_all_lanes(NULL, PROCESS_UNKNOWN, false);
    return unlikely(peer_exit_is_imminent) ? progress_for_last_words(moved) : moved;
}

/* The body of every wait loop:
 *
 *     struct waiter waiter = {0};
 *     while (!done) progress_or_pause(&waiter, peer);
 *     waiter_reset(&waiter);
 */
static inline void progress_or_pause(struct waiter *waiter, process_t awaited) {
    if (!progress_is_simple() || unlikely(waiter_is_drowsy(waiter)))
        progress_all_lanes(waiter, awaited, waiter_is_drowsy(waiter));
    else if (progress_lane(lanes))
        waiter_reset(waiter);
    else
        waiter_pause(waiter, awaited, liveness_check);
}
