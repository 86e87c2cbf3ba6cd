/* What all kinds of synchronisation share. */
#include "rma/epoch.h"

#include "core/progress.h"

THREAD_LOCAL uint32_t epoch_calls;

static int refuse(const char *opener, const char *closer) {
    return error_new(MPI_ERR_RMA_SYNC, "the epoch of %s is still open; close it with %s first",
                     opener, closer);
}

int epoch_check_access_closed(const struct window *window, bool allows_locks) {
    if (window->started) return refuse("MPI_Win_start", "MPI_Win_complete");
    if (window->epoch == EPOCH_SHARED) return refuse("MPI_Win_lock_all", "MPI_Win_unlock_all");
    if (window->locked_count && !allows_locks) return refuse("MPI_Win_lock", "MPI_Win_unlock");
    return MPI_SUCCESS;
}

int epoch_check_all_closed(const struct window *window) {
    if (window->is_posted) return refuse("MPI_Win_post", "MPI_Win_wait");
    return epoch_check_access_closed(window, false);
}

int epoch_check_nothing_open(const struct window *window) {
    if (window->epoch == EPOCH_FENCE) return refuse("MPI_Win_fence", "another MPI_Win_fence");
    return epoch_check_all_closed(window);
}

int epoch_await_all(struct window *window, enum completeness how) {
    int first_error = MPI_SUCCESS;
    if (window->is_all_mapped) return MPI_SUCCESS;
    for (struct target *target = window->known; target; target = target->next_known) {
        int error = am_await(window, target, how);
        if (!first_error) first_error = error;
    }
    return first_error;
}

NOINLINE int epoch_attend_now(const struct window *window, bool may_yield) {
    if (!progress() && may_yield) wait_after_access();
    if (!failure_has_struck()) return MPI_SUCCESS;
    lane_lock(window->comm->lane);
    int error = window_check_health(window, NULL);
    lane_unlock_unchanged(window->comm->lane);
    return error;
}
