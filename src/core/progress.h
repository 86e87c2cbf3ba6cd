/* Advancing everything that is in flight, and waiting while doing so. */
#pragma once

#include "core/lane.h"
#include "job/wait.h"

/* One round. Returns whether anything moved. */
static inline bool progress(void) {
    bool moved = shm_poll(&main_lane.port);
    if (!list_is_empty(&main_lane.tasks)) moved |= lane_run_tasks(&main_lane);
    return moved;
}

/* The body of every wait loop:
 *
 *     struct waiter waiter = {0};
 *     while (!done) progress_or_pause(&waiter, peer);
 *     waiter_reset(&waiter);
 */
static inline void progress_or_pause(struct waiter *waiter, process_t awaited) {
    if (progress() || (unlikely(waiter_is_drowsy(waiter)) && shm_poll_thoroughly(&main_lane.port)))
        waiter_reset(waiter);
    else
        waiter_pause(waiter, awaited);
}
