/* Synchronisation: opening and closing epochs, and completing operations. Ranks have been checked,
 * and may be MPI_PROC_NULL. */
#pragma once

#include "rma/active_message.h"

/* active_target.c */
int epoch_fence(struct window *window, int assertions);
int epoch_post(struct window *window, const struct group *group, int assertions);
int epoch_start(struct window *window, struct group *group, int assertions);
int epoch_complete(struct window *window);
int epoch_wait(struct window *window);
int epoch_test(struct window *window, int *flag);

/* passive_target.c */
int epoch_lock(struct window *window, int lock_type, int rank, int assertions);
int epoch_lock_all(struct window *window, int assertions);
int epoch_unlock(struct window *window, int rank);
int epoch_unlock_all(struct window *window);
int epoch_flush_slowly(struct window *window, int rank, enum completeness how);
int epoch_flush_all(struct window *window, enum completeness how);

/* epoch.c. These fail while an epoch is open that only a call of its own kind can close. */
int epoch_check_access_closed(const struct window *window, bool allows_locks);
int epoch_check_all_closed(const struct window *window);
int epoch_check_nothing_open(const struct window *window); /* nor a fence's, with operations */
int epoch_await_all(struct window *window, enum completeness how);
int epoch_attend_now(const struct window *window, bool may_yield);

extern THREAD_LOCAL uint32_t epoch_calls;

/* A program may spin on a window with calls that never wait, while others need this process to
 * answer or to leave its core, or the one that it waits for has died. */
static inline int epoch_attend(const struct window *window) {
    enum { CALLS_PER_ROUND = 32 };
    bool is_due = ++epoch_calls % CALLS_PER_ROUND == 0;
    return unlikely(is_due || !window->is_all_mapped) ? epoch_attend_now(window, is_due)
                                                      : MPI_SUCCESS;
}

/* At the target, stores must be visible before any later load, or two ranks could each miss the
 * other's flag. At the origin it is enough that loads have finished. */
static inline void epoch_order_memory(enum completeness how) {
    if (how == COMPLETE_AT_TARGET)
        atomic_thread_fence(memory_order_seq_cst);
    else
        atomic_thread_fence(memory_order_acquire);
}

static ALWAYS_INLINE int epoch_flush(struct window *window, int rank, enum completeness how) {
    if (unlikely((unsigned)rank >= (unsigned)window->size || !window->is_all_mapped ||
                 window_epoch(window, &window->targets[rank]) < EPOCH_SHARED))
        return epoch_flush_slowly(window, rank, how);
    epoch_order_memory(how);
    return epoch_attend(window);
}
