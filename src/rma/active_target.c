/* Fence, and post-start-complete-wait. Barriers and notices are release and acquire operations, so
 * they also order the loads and stores of mapped windows. */
#include "coll/coll.h"
#include "core/group_algebra.h"
#include "core/progress.h"
#include "rma/epoch.h"

int epoch_fence(struct window *window, int assertions) {
    int error = epoch_check_all_closed(window);
    if (error) return error;
    error = epoch_await_all(window, COMPLETE_AT_TARGET);
    static const struct coll_call barrier = {.kind = COLL_BARRIER};
    int barrier_error = coll_run(window->comm, &barrier);
    window_set_epoch(window, EPOCH_NONE, !(assertions & MPI_MODE_NOSUCCEED));
    return error ? error : barrier_error;
}

static int check_members(const struct window *window, const struct group *group) {
    int stranger = group_first_outside(group, window->comm->group);
    if (stranger == MPI_UNDEFINED) return MPI_SUCCESS;
    return error_new(MPI_ERR_GROUP, "rank %d of group is not in the window's group", stranger);
}

static struct target *member(struct window *window, const struct group *group, int rank) {
    return window_target(window, group_rank_of(window->comm->group, group_process(group, rank)));
}

static void notify(struct window *window, const struct group *group, enum action notice) {
    for (int rank = 0; rank < group->size; rank++)
        message_send(window, member(window, group, rank), (struct message_header){.action = notice},
                     &(struct active_body){0});
}

int epoch_post(struct window *window, const struct group *group, int assertions) {
    lane_lock(window->comm->lane);
    int error = check_members(window, group);
    if (!error && window->is_posted) error = epoch_check_all_closed(window);
    if (!error && window_epoch(window, window_self(window)) >= EPOCH_SHARED)
        error = epoch_check_access_closed(window, false);
    if (!error) {
        window->is_posted = true;
        window->completions_due += group->size;
        if (!(assertions & MPI_MODE_NOCHECK)) notify(window, group, NOTICE_POST);
    }
    lane_unlock(window->comm->lane);
    return error;
}

static int await_post(const struct window *window, struct target *target) {
    struct waiter waiter = waiter_for("the target's MPI_Win_post");
    int error = MPI_SUCCESS;
    while (!target->posts && !(error = window_check_health(window, target)))
        progress_or_pause(&waiter, target->process);
    waiter_reset(&waiter);
    if (!error) target->posts--;
    return error;
}

int epoch_start(struct window *window, struct group *group, int assertions) {
    lane_lock(window->comm->lane);
    int error = check_members(window, group);
    if (!error) error = epoch_check_access_closed(window, false);
    for (int rank = 0; !error && !(assertions & MPI_MODE_NOCHECK) && rank < group->size; rank++)
        error = await_post(window, member(window, group, rank));
    if (!error) {
        window_set_epoch(window, EPOCH_NONE, false);
        window->started = object_retain(group);
        for (int rank = 0; rank < group->size; rank++)
            member(window, group, rank)->epoch = EPOCH_START;
    }
    lane_unlock_unchanged(window->comm->lane);
    return error;
}

int epoch_complete(struct window *window) {
    struct group *group = window->started;
    if (!group) return error_new(MPI_ERR_RMA_SYNC, "no epoch of MPI_Win_start is open");
    int first_error = MPI_SUCCESS;
    lane_lock(window->comm->lane);
    for (int rank = 0; rank < group->size; rank++) {
        struct target *target = member(window, group, rank);
        int error = am_await(window, target, COMPLETE_AT_TARGET);
        if (!first_error) first_error = error;
        target->epoch = EPOCH_NONE;
    }
    notify(window, group, NOTICE_COMPLETE);
    window->started = NULL;
    lane_unlock(window->comm->lane);
    object_release(group);
    return first_error;
}

static int check_posted(const struct window *window) {
    if (window->is_posted) return MPI_SUCCESS;
    return error_new(MPI_ERR_RMA_SYNC, "no epoch of MPI_Win_post is open");
}

int epoch_wait(struct window *window) {
    lane_lock(window->comm->lane);
    int error = check_posted(window);
    struct waiter waiter = waiter_for("the origins' MPI_Win_complete");
    while (!error && window->completions_due > 0 && !(error = window_check_health(window, NULL)))
        progress_or_pause(&waiter, PROCESS_UNKNOWN);
    waiter_reset(&waiter);
    window->is_posted = false;
    lane_unlock_unchanged(window->comm->lane);
    return error;
}

int epoch_test(struct window *window, int *flag) {
    bool moved = progress();
    lane_lock(window->comm->lane);
    int error = check_posted(window);
    if (!error) *flag = window->completions_due <= 0;
    if (!error && !*flag) error = window_check_health(window, NULL);
    if (error || *flag) window->is_posted = false;
    lane_unlock_unchanged(window->comm->lane);
    if (!error && !*flag && !moved) wait_after_failed_test(PROCESS_UNKNOWN);
    return error;
}
