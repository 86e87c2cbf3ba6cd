/* A dissemination barrier that carries the context. In each round a member tells what it knows to
 * the one `distance` after it, so in the end all have heard, at some remove, from all. */
#include "comm/construct/announce.h"

#include "base/error.h"
#include "comm/construct/members.h"
#include "core/failure.h"
#include "p2p/p2p.h"

#include <stdlib.h>

struct announcement {
    struct task task;
    struct request *request;        /* its communicator is the parent */
    struct request *receive, *send; /* of this round, while they are in flight */
    struct comm *comm;              /* retained */
    uint64_t context, heard;        /* 0 stands for not known */
    int tag, position;
    int error;
    bool has_stopped;
    int64_t distance; /* in the next round */
};

static process_t member_at_distance(const struct announcement *self, int64_t distance) {
    int count = members_count(self->comm);
    return members_at(self->comm, (int)((self->position + distance + count) % count));
}

static void stop(struct announcement *self, int error) {
    self->error = error;
    self->has_stopped = true;
}

static void start_round(struct announcement *self) {
    struct comm *parent = self->request->comm;
    process_t from = member_at_distance(self, -self->distance);
    process_t to = member_at_distance(self, self->distance);
    struct buffer out = buffer_of_bytes(&self->context, sizeof self->context);
    struct buffer in = buffer_of_bytes(&self->heard, sizeof self->heard);
    self->distance *= 2;
    int error =
        p2p_post_send(&out, to, members_envelope(parent, job.rank, self->tag), parent, &self->send)
            ?: p2p_post_receive(&in, from, members_envelope(parent, from, self->tag), parent,
                                &self->receive);
    if (error) stop(self, error);
}

static void wake(struct request *transfer) {
    struct announcement *self = transfer->owner;
    lane_schedule(transfer->comm->lane, &self->task);
}

/* A member goes on after a transfer has failed, so that the others do not wait for ever. */
static bool end_transfer(struct announcement *self, struct request **place) {
    struct request *transfer = *place;
    if (!transfer) return true;
    if (!request_is_complete(transfer)) {
        request_watch(transfer, wake, self);
        self->request->peer = transfer->peer;
        return false;
    }
    if (!self->error) self->error = transfer->error;
    *place = NULL;
    request_free(transfer);
    return true;
}

static void finish(struct announcement *self) {
    struct request *request = self->request;
    request->error = self->error;
    if (!self->context && !self->error)
        request->error =
            error_new(MPIX_ERR_PROC_FAILED, "a member of the new communicator has died");
    comm_set_context(self->comm, self->context);
    object_release(self->comm);
    free(self);
    request->peer = PROCESS_UNKNOWN;
    request_complete(request);
}

static COLD void stop_if_revoked(struct announcement *self) {
    int error = failure_check_message(self->request->comm, PROCESS_UNKNOWN);
    if (error) stop(self, error);
}

static bool advance(struct task *task) {
    struct announcement *self = CONTAINER_OF(task, struct announcement, task);
    if (failure_has_struck()) stop_if_revoked(self);
    while (end_transfer(self, &self->receive) && end_transfer(self, &self->send)) {
        if (!self->context) self->context = self->heard;
        if (self->has_stopped || self->distance >= members_count(self->comm)) {
            finish(self);
            break;
        }
        start_round(self);
    }
    return true;
}

int announce_start(struct comm *parent, int tag, struct comm *comm, struct request **request) {
    static const struct request_type type;
    struct announcement *self = malloc(sizeof *self);
    int error = self ? request_create(&type, parent, request) : error_no_memory("a communicator");
    if (error) {
        free(self);
        return error;
    }
    int position = members_start(comm, comm->group) + comm->rank;
    *self = (struct announcement){.request = *request,
                                  .comm = object_retain(comm),
                                  .context = position == 0 ? comm_pick_context() : 0,
                                  .tag = tag,
                                  .position = position,
                                  .distance = 1};
    task_init(&self->task, advance);
    lane_lock(parent->lane);
    advance(&self->task);
    lane_unlock(parent->lane);
    return MPI_SUCCESS;
}

int announce(struct comm *parent, int tag, struct comm *comm) {
    struct request *request;
    int error = announce_start(parent, tag, comm, &request);
    return error ? error : request_finish(request, MPI_STATUS_IGNORE);
}
