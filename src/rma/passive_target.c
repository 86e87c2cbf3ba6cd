/* Locks and flushes. A target on this host plays no part in them; one on another host draws the
 * origin's ticket for it. */
#include "core/progress.h"
#include "rma/epoch.h"

static int acquire(struct window *window, struct target *target, bool is_exclusive) {
    int error = window_check_health(window, target);
    if (error) return error;
    if (!target->control) {
        error = am_lock(window, target, is_exclusive);
        target->holds_lock = !error;
        return error;
    }
    struct ticket ticket = ticket_draw(&target->control->lock, is_exclusive);
    struct waiter waiter = waiter_for("a lock on the window");
    while (!grant_try(window, target, ticket) && !(error = window_check_health(window, target)))
        progress_or_pause(&waiter, PROCESS_UNKNOWN);
    waiter_reset(&waiter);
    target->holds_lock = !error;
    return error;
}

static int begin_release(struct window *window, struct target *target) {
    if (!target->holds_lock || target->control) return MPI_SUCCESS;
    target->holds_lock = false;
    return am_begin_unlock(window, target);
}

static int release(struct window *window, struct target *target, bool is_exclusive) {
    int error = begin_release(window, target);
    bool holds_lock = target->holds_lock;
    target->holds_lock = false;
    int later_error = am_await(window, target, COMPLETE_AT_TARGET);
    if (holds_lock)
        grant_release(window, target, is_exclusive);
    else
        epoch_order_memory(COMPLETE_AT_TARGET);
    return error ?: later_error;
}

/* The other hosts' answers are awaited together. */
static int release_all(struct window *window) {
    int first_error = MPI_SUCCESS;
    window->locks_on_use = false;
    for (struct target *target = window->known; target; target = target->next_known) {
        int error = begin_release(window, target);
        if (!first_error) first_error = error;
    }
    for (struct target *target = window->known; target; target = target->next_known) {
        int error = release(window, target, false);
        if (!first_error) first_error = error;
    }
    window_set_epoch(window, EPOCH_NONE, false);
    return first_error ?: failure_check_all(window->comm);
}

static void set_epoch(struct window *window, struct target *target, enum epoch epoch) {
    window_set_epoch(window, EPOCH_NONE, false);
    atomic_store_explicit(&target->epoch, epoch, memory_order_relaxed);
    window->locked_count += epoch ? 1 : -1;
}

static int check_lockable(struct window *window, const struct target *target) {
    if (target == window_self(window) && window->is_posted) return epoch_check_all_closed(window);
    if (target->epoch >= EPOCH_SHARED)
        return error_new(MPI_ERR_RMA_SYNC, "this process has already locked rank %d",
                         window_rank_of(window, target));
    return epoch_check_access_closed(window, true);
}

int epoch_lock(struct window *window, int lock_type, int rank, int assertions) {
    bool is_exclusive = lock_type == MPI_LOCK_EXCLUSIVE;
    if (!is_exclusive && lock_type != MPI_LOCK_SHARED)
        return error_new(MPI_ERR_LOCKTYPE,
                         "lock_type is %d, but must be MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE",
                         lock_type);
    if (rank == MPI_PROC_NULL) {
        window->null_locks++;
        return MPI_SUCCESS;
    }
    struct target *target = window_target(window, rank);
    lane_lock(window->comm->lane);
    int error = check_lockable(window, target);
    if (!error) {
        set_epoch(window, target, is_exclusive ? EPOCH_EXCLUSIVE : EPOCH_SHARED);
        if (!(assertions & MPI_MODE_NOCHECK)) error = acquire(window, target, is_exclusive);
        if (error) set_epoch(window, target, EPOCH_NONE);
    }
    lane_unlock_unchanged(window->comm->lane);
    return error;
}

/* A host's ranks take its locks in one order, so two such calls cannot block each other. */
int epoch_lock_all(struct window *window, int assertions) {
    lane_lock(window->comm->lane);
    int error = epoch_check_all_closed(window) ?: failure_check_all(window->comm);
    if (!error) window_set_epoch(window, EPOCH_SHARED, false);
    if (!error) window->locks_on_use = !(assertions & MPI_MODE_NOCHECK);
    for (int seat = 0; !error && window->locks_on_use && seat < window->host_size; seat++) {
        error = acquire(window, window_neighbor(window, seat), false);
        if (error) release_all(window);
    }
    lane_unlock_unchanged(window->comm->lane);
    return error;
}

static int refuse_unlocked(int rank) {
    return error_new(MPI_ERR_RMA_SYNC, "this process has not locked rank %d", rank);
}

int epoch_unlock(struct window *window, int rank) {
    if (rank == MPI_PROC_NULL) {
        window->null_locks--;
        return MPI_SUCCESS;
    }
    struct target *target = window_target(window, rank);
    if (target->epoch < EPOCH_SHARED)
        return epoch_check_access_closed(window, true) ?: refuse_unlocked(rank);
    lane_lock(window->comm->lane);
    int error = release(window, target, target->epoch == EPOCH_EXCLUSIVE);
    set_epoch(window, target, EPOCH_NONE);
    lane_unlock_unchanged(window->comm->lane);
    epoch_attend(window);
    return error;
}

int epoch_unlock_all(struct window *window) {
    lane_lock(window->comm->lane);
    int error = window->epoch == EPOCH_SHARED
                    ? release_all(window)
                    : error_new(MPI_ERR_RMA_SYNC, "no epoch of MPI_Win_lock_all is open");
    lane_unlock_unchanged(window->comm->lane);
    epoch_attend(window);
    return error;
}

NOINLINE int epoch_flush_slowly(struct window *window, int rank, enum completeness how) {
    int error = window_check_rank(window, "rank", rank);
    if (error || rank == MPI_PROC_NULL) return error;
    struct target *target = window_target(window, rank);
    if (window_epoch(window, target) < EPOCH_SHARED) return refuse_unlocked(rank);
    error = am_await(window, target, how);
    epoch_order_memory(how);
    epoch_attend(window);
    return error;
}

int epoch_flush_all(struct window *window, enum completeness how) {
    lane_lock(window->comm->lane);
    bool is_passive =
        window->epoch == EPOCH_SHARED || window->locked_count || window->null_locks > 0;
    lane_unlock_unchanged(window->comm->lane);
    if (!is_passive) return error_new(MPI_ERR_RMA_SYNC, "this process has not locked any rank");
    int error = epoch_await_all(window, how);
    epoch_order_memory(how);
    int failure = epoch_attend(window);
    return error ?: failure;
}
