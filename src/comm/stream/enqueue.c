#include "comm/stream/enqueue.h"

#include "coll/coll.h"
#include "comm/stream/staging.h"
#include "comm/stream/stream.h"
#include "core/errhandler.h"
#include "p2p/p2p.h"

#include <stdlib.h>

/* The queue's thread runs its steps, and the last one frees it. */
struct enqueued {
    struct stream_step start, wait, end;
    int (*begin)(struct enqueued *call);
    struct comm *comm;
    struct stream_queue *queue;
    struct staging send, receive;
    int rank, tag;
    struct reduction reduction;
    struct request *request;
    void *status;
};

static void write_status(const MPI_Status *status, void *place) {
    status_set(place, status->MPI_SOURCE, status->MPI_TAG, status_bytes(status));
}

struct status_form enqueue_status_form = {sizeof(MPI_Status), write_status};

/* No call is left to return an error from. */
static void require_success(int error) {
    if (!error) return;
    error_add_context(error, "a call that was enqueued on a stream failed");
    job_fail(error);
}

static void run_start(struct stream_step *step) {
    struct enqueued *call = CONTAINER_OF(step, struct enqueued, start);
    require_success(call->begin(call));
}

static void run_wait(struct stream_step *step) {
    struct enqueued *call = CONTAINER_OF(step, struct enqueued, wait);
    MPI_Status status = {.MPI_ERROR = MPI_SUCCESS};
    require_success(queue_finish_request(call->request, &status));
    if (call->status) enqueue_status_form.write(&status, call->status);
}

static void free_call(struct enqueued *call) {
    staging_free(&call->send);
    staging_free(&call->receive);
    free(call);
}

/* Until now the stream may have been unpacking with the receive's type. */
static void run_end(struct stream_step *step) {
    struct enqueued *call = CONTAINER_OF(step, struct enqueued, end);
    object_release(call->send.given.type);
    object_release(call->receive.given.type);
    object_release(call->reduction.op);
    object_release(call->reduction.type);
    object_release(call->comm);
    free_call(call);
}

static void add_wait(struct enqueued *call) {
    struct stream_queue *queue = call->queue;
    queue_add(queue, &call->wait, run_wait, STREAM_WAITS);
    staging_add_move(&call->receive, queue, MOVE_UNPACK);
    staging_close(&call->send, queue);
    staging_close(&call->receive, queue);
    queue_add(queue, &call->end, run_end, STREAM_GOES_ON);
}

static int refuse_completion(struct request *request, MPI_Status *status) {
    request_report_own(request, status);
    return error_new(MPI_ERR_REQUEST, "an enqueued request needs MPIX_Wait_enqueue");
}

static int destroy_request(struct request *request) {
    add_wait(request->owner);
    return MPI_SUCCESS;
}

/* The program's handle. However it is freed, the stream then waits for the call. */
static const struct request_type enqueued_type = {.query = refuse_completion,
                                                  .destroy = destroy_request};

static int find_queue(const struct comm *comm, struct stream_queue **queue) {
    const struct stream *stream = stream_of(comm);
    if (!stream || !stream->queue)
        return error_new(MPI_ERR_COMM, "%s has no CUDA stream; see MPIX_Stream_comm_create",
                         comm_label(comm));
    *queue = stream->queue;
    return queue_check(*queue);
}

/* The stream must be told what to unpack before a message's length is known. So a receive's staging
 * starts as a copy of its buffer, and a short message leaves the rest unchanged. */
static void add_start(struct enqueued *call) {
    object_retain(call->comm);
    object_retain(call->send.given.type);
    object_retain(call->receive.given.type);
    object_retain(call->reduction.op);
    object_retain(call->reduction.type);
    staging_add_move(call->send.given.type ? &call->send : &call->receive, call->queue, MOVE_PACK);
    queue_add(call->queue, &call->start, run_start, STREAM_GOES_ON);
}

static int enqueue(struct enqueued wanted, struct request **request) {
    int error = find_queue(wanted.comm, &wanted.queue);
    if (error) return error;
    struct enqueued *call = malloc(sizeof *call);
    if (!call) return error_no_memory("an enqueued call");
    *call = wanted;
    error = staging_open(&call->send, call->queue) ?: staging_open(&call->receive, call->queue);
    if (!error && request) error = request_create(&enqueued_type, call->comm, request);
    if (error) {
        staging_close(&call->send, call->queue);
        staging_close(&call->receive, call->queue);
        free_call(call);
        return error;
    }
    add_start(call);
    if (!request) {
        add_wait(call);
        return MPI_SUCCESS;
    }
    lane_lock(call->comm->lane);
    (*request)->owner = call;
    request_complete(*request);
    lane_unlock_unchanged(call->comm->lane);
    return MPI_SUCCESS;
}

static int begin_send(struct enqueued *call) {
    return p2p_isend(&call->send.on_host, call->rank, call->tag, call->comm, SEND_STANDARD,
                     &call->request);
}

int enqueue_send(const struct buffer *data, int dest, int tag, struct comm *comm,
                 struct request **request) {
    return enqueue(
        (struct enqueued){
            .begin = begin_send, .comm = comm, .send.given = *data, .rank = dest, .tag = tag},
        request);
}

static int begin_receive(struct enqueued *call) {
    return p2p_ireceive(&call->receive.on_host, call->rank, call->tag, call->comm, &call->request);
}

int enqueue_receive(const struct buffer *data, int source, int tag, struct comm *comm,
                    MPI_Status *status, struct request **request) {
    return enqueue((struct enqueued){.begin = begin_receive,
                                     .comm = comm,
                                     .receive.given = *data,
                                     .rank = source,
                                     .tag = tag,
                                     .status = status},
                   request);
}

/* Reductions work on packed data, so the staged bytes need no type. */
static int begin_allreduce(struct enqueued *call) {
    bool in_place = !call->send.given.type;
    struct coll_call allreduce = {COLL_ALLREDUCE, .in_place = in_place,
                                  .send.first = (in_place ? call->receive : call->send).on_host,
                                  .receive.first = call->receive.on_host,
                                  .reduction = call->reduction};
    return coll_start(call->comm, &allreduce, &call->request);
}

int enqueue_allreduce(const struct buffer *send, const struct buffer *receive, struct op *op,
                      struct comm *comm) {
    if (send->type && send->base == receive->base && buffer_bytes(send))
        return error_new(MPI_ERR_BUFFER, "sendbuf and recvbuf overlap; use MPI_IN_PLACE for that");
    struct enqueued call = {
        .begin = begin_allreduce, .comm = comm, .send.given = *send, .receive.given = *receive};
    return reduction_init(&call.reduction, op, receive->type) ?: enqueue(call, NULL);
}

static int find_enqueued(MPI_Request handle, struct request **request) {
    *request = handle_lookup((handle_t)handle, HANDLE_REQUEST);
    if (handle == MPI_REQUEST_NULL) return MPI_SUCCESS;
    if (!*request)
        return error_known_nonzero(handle_refuse("request", (handle_t)handle, HANDLE_REQUEST));
    int error = request_has_type(*request, &enqueued_type)
                    ? queue_check(((struct enqueued *)(*request)->owner)->queue)
                    : error_new(MPI_ERR_REQUEST, "the request is not from an enqueued call");
    return error ? error_blame((*request)->comm, error) : MPI_SUCCESS;
}

int enqueue_wait(int count, MPI_Request *handles, MPI_Status *statuses) {
    for (int i = 0; i < count; i++) {
        void *place = statuses ? (char *)statuses + i * enqueue_status_form.bytes : NULL;
        struct request *request;
        int error = find_enqueued(handles[i], &request);
        if (error) return error;
        if (request) {
            ((struct enqueued *)request->owner)->status = place;
            request_free(request);
            handles[i] = MPI_REQUEST_NULL;
        } else if (place) {
            MPI_Status empty = {.MPI_SOURCE = MPI_ANY_SOURCE, .MPI_TAG = MPI_ANY_TAG};
            enqueue_status_form.write(&empty, place);
        }
    }
    return MPI_SUCCESS;
}
