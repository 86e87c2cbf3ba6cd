#include "core/request.h"

#include "core/errhandler.h"
#include "core/failure.h"
#include "core/progress.h"
#include "core/status.h"
#include "core/wait_description.h"

#include <stdlib.h>

int request_grow_pool(struct lane *lane) {
    struct request_block *block = calloc(1, sizeof *block);
    if (!block) return error_no_memory("a request");
    handle_t handle = 0;
    int error = handle_allocate_run(HANDLE_HIDDEN_REQUEST, block->requests, sizeof(struct request),
                                    &handle);
    if (error) {
        free(block);
        return error;
    }
    block->next = lane->request_blocks;
    lane->request_blocks = block;
    for (int i = 0; i < HANDLE_RUN; i++) {
        struct request *request = &block->requests[i];
        request->handle = handle++;
        request->owner = lane->free_requests;
        lane->free_requests = request;
    }
    return MPI_SUCCESS;
}

int request_check_stall(struct request *request) {
    struct lane *lane = request->comm->lane;
    lane_lock(lane);
    bool can_stall = request->state == REQUEST_ACTIVE && request->type->stall;
    int error = can_stall ? request->type->stall(request) : MPI_SUCCESS;
    lane_unlock_unchanged(lane);
    return error;
}

int request_wait(struct request *request) {
    struct waiter waiter = {.is_cancellable = request->type->cancel &&
                                              handle_slot(request->handle)->kind == HANDLE_REQUEST,
                            .describe = describe_request,
                            .subject = request,
                            .list_helpers = helpers_of_request};
    for (struct request_glance now; (now = request_glance(request)).state != REQUEST_COMPLETE;) {
        progress_or_pause(&waiter, now.peer);
        int stall = failure_has_struck() ? request_check_stall(request) : MPI_SUCCESS;
        if (!stall) continue;
        waiter_reset(&waiter);
        return stall;
    }
    waiter_reset(&waiter);
    return request->error;
}

int request_finish(struct request *request, MPI_Status *status) {
    int error = request_wait(request);
    status_set(status, request->source, request->tag, request->bytes);
    request_free(request);
    return error;
}

static int blame(const struct request *request, int error) {
    return error ? error_blame(request->comm, error) : MPI_SUCCESS;
}

int request_start(struct request *request) {
    if (unlikely(!request->type->start))
        return blame(request, error_new(MPI_ERR_REQUEST, "the request is not persistent"));
    if (unlikely(request_glance(request).state != REQUEST_INACTIVE))
        return blame(request, error_new(MPI_ERR_REQUEST, "the request is still active; complete it "
                                                         "with a wait or test first"));
    lane_lock(request->comm->lane);
    request->state = REQUEST_ACTIVE;
    request->error = MPI_SUCCESS;
    request->cancelled = false;
    int error = request->type->start(request);
    if (error) request->state = REQUEST_INACTIVE;
    lane_unlock(request->comm->lane);
    return blame(request, error);
}

int request_cancel(struct request *request) {
    if (!request->type->cancel)
        return blame(request, error_new(MPI_ERR_REQUEST, "such a request cannot be cancelled"));
    if (request_glance(request).state == REQUEST_INACTIVE)
        return blame(request, error_new(MPI_ERR_REQUEST, "the request has not been started"));
    return request->type->cancel(request); /* another thread may free the request at once */
}

/* No call is left to return an error from, so the standard makes it fatal. Deaths aside. */
static void free_abandoned(struct request *request) {
    int error = request->error;
    request_free(request);
    if (!error || error_is_failure(error)) return;
    error_add_context(error, "a request that the program had freed failed");
    job_fail(error);
}

int request_abandon(struct request *request) {
    struct lane *lane = request->comm->lane;
    lane_lock(lane);
    bool is_active = request->state == REQUEST_ACTIVE, may_abandon = request->type->may_abandon;
    if (is_active && may_abandon) {
        handle_set_kind(request->handle, HANDLE_HIDDEN_REQUEST);
        request->on_complete = free_abandoned;
    }
    lane_unlock_unchanged(lane);
    if (!is_active) return request_free(request);
    if (may_abandon) return MPI_SUCCESS;
    return blame(request,
                 error_new(MPI_ERR_REQUEST, "such a request must be completed before it is freed"));
}

static bool is_unsettled(const struct request *request, comm_filter *is_chosen,
                         const void *subject) {
    return request->state == REQUEST_ACTIVE &&
           handle_slot(request->handle)->kind == HANDLE_HIDDEN_REQUEST &&
           is_chosen(request->comm, subject);
}

/* Returns whether it had to wait. Blocks and requests stay where they are meanwhile. */
static bool settle_lane(struct lane *lane, comm_filter *is_chosen, const void *subject) {
    bool has_waited = false;
    struct waiter waiter = waiter_for("requests that the program has freed");
    lane_lock(lane);
    for (struct request_block *block = lane->request_blocks; block; block = block->next)
        for (struct request *at = block->requests; at < block->requests + HANDLE_RUN; at++)
            for (; is_unsettled(at, is_chosen, subject); has_waited = true)
                progress_or_pause(&waiter, at->peer);
    lane_unlock_unchanged(lane);
    waiter_reset(&waiter);
    return has_waited;
}

/* One request's end may start another. */
void request_settle(comm_filter *is_chosen, const void *subject) {
    for (bool has_waited = true; has_waited;) {
        has_waited = false;
        progress_thoroughly();
        for (struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++)
            has_waited |= settle_lane(lane, is_chosen, subject);
    }
}

void request_visit_programs(void (*visit)(const struct request *, void *), void *subject) {
    for (const struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++)
        for (struct request_block *block = lane->request_blocks; block; block = block->next)
            for (const struct request *at = block->requests; at < block->requests + HANDLE_RUN;
                 at++)
                if (handle_kind_of(at->handle) == HANDLE_REQUEST) visit(at, subject);
}
