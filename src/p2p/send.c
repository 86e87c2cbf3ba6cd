/* The send calls. */
#include "base/observer.h"
#include "p2p/buffered.h"
#include "p2p/describe.h"
#include "p2p/protocol.h"

static inline struct envelope envelope_from(const struct comm *comm, int tag) {
    return (struct envelope){comm->context + CHANNEL_USER, comm->rank, tag};
}

static ALWAYS_INLINE int start_send(struct request *send) {
    if (unlikely(send->peer == PROCESS_UNKNOWN)) { /* MPI_PROC_NULL, or revoked */
        transfer_complete_idle(send);
        return MPI_SUCCESS;
    }
    if (unlikely(send->mode == SEND_BUFFERED)) {
        int error = buffered_send(&send->data, send->peer, send->queued.envelope, send->comm);
        if (!error) request_complete(send);
        return error;
    }
    struct peer *peer = peer_of(send->comm->lane, send->peer);
    if (send->mode == SEND_STANDARD && push_whole(peer, &send->data, send->queued.envelope))
        request_complete(send);
    else
        push_send(peer, send);
    return MPI_SUCCESS;
}

static int restart_send(struct request *send) {
    if (unlikely(!send->comm->open_ranks)) send->peer = PROCESS_UNKNOWN;
    OBSERVE(on_started_send, send->peer, buffer_bytes(&send->data));
    return start_send(send);
}

static const struct request_type once = {.cancel = cancel_send,
                                         .interrupt = interrupt_send,
                                         .destroy = transfer_destroy,
                                         .describe = describe_send,
                                         .may_abandon = true};
static const struct request_type persistent = {.start = restart_send,
                                               .cancel = cancel_send,
                                               .interrupt = interrupt_send,
                                               .destroy = transfer_destroy,
                                               .describe = describe_send,
                                               .may_abandon = true};
static const struct request_type sent_at_once = {.cancel = cancel_send};

static inline int create_send(const struct request_type *type, const struct buffer *data,
                              process_t to, struct envelope envelope, struct comm *comm,
                              enum send_mode mode, struct request **send) {
    int error = request_create(type, comm, send);
    if (error) return error;
    transfer_prepare(*send, data, to, envelope);
    (*send)->mode = mode;
    (*send)->is_awaited = false;
    return MPI_SUCCESS;
}

static NOINLINE int post_slowly(struct buffer data, process_t to, struct envelope envelope,
                                struct comm *comm, enum send_mode mode, bool is_awaited,
                                struct request **request) {
    struct request *send;
    int error = create_send(&once, &data, to, envelope, comm, mode, &send);
    if (error) return error;
    send->is_awaited = is_awaited;
    error = start_send(send);
    if (!error) {
        *request = send;
        return MPI_SUCCESS;
    }
    send->state = REQUEST_INACTIVE;
    request_free(send);
    return error;
}

static ALWAYS_INLINE bool send_at_once(const struct buffer *data, process_t to,
                                       struct envelope envelope, struct comm *comm,
                                       enum send_mode mode) {
    return mode == SEND_STANDARD && likely(to != PROCESS_UNKNOWN) &&
           push_whole(peer_of(comm->lane, to), data, envelope);
}

static ALWAYS_INLINE int post(const struct buffer *data, process_t to, struct envelope envelope,
                              struct comm *comm, enum send_mode mode, struct request **request) {
    int error = MPI_SUCCESS;
    lane_lock(comm->lane);
    /* With a request at hand nothing can fail once the message has gone. */
    if (likely(comm->lane->free_requests && send_at_once(data, to, envelope, comm, mode))) {
        *request = request_take(&sent_at_once, comm);
        (*request)->state = REQUEST_COMPLETE;
    } else {
        error = post_slowly(*data, to, envelope, comm, mode, false, request);
    }
    lane_unlock(comm->lane);
    return error;
}

int p2p_post_send(const struct buffer *data, process_t to, struct envelope envelope,
                  struct comm *comm, struct request **request) {
    return post(data, to, envelope, comm, SEND_STANDARD, request);
}

int p2p_send_or_post(const struct buffer *data, process_t to, struct envelope envelope,
                     struct comm *comm, struct request **request) {
    *request = NULL;
    if (likely(send_at_once(data, to, envelope, comm, SEND_STANDARD))) return MPI_SUCCESS;
    return post_slowly(*data, to, envelope, comm, SEND_STANDARD, false, request);
}

int p2p_isend(const struct buffer *data, int dest, int tag, struct comm *comm, enum send_mode mode,
              struct request **request) {
    return post(data, process_of_rank(comm, dest), envelope_from(comm, tag), comm, mode, request);
}

int p2p_send(const struct buffer *data, int dest, int tag, struct comm *comm, enum send_mode mode) {
    process_t to = process_of_rank(comm, dest);
    struct request *send = NULL;
    int error = MPI_SUCCESS;
    lane_lock(comm->lane);
    if (unlikely(!send_at_once(data, to, envelope_from(comm, tag), comm, mode)))
        error = post_slowly(*data, to, envelope_from(comm, tag), comm, mode, true, &send);
    lane_unlock(comm->lane);
    return send ? request_finish(send, MPI_STATUS_IGNORE) : error;
}

int p2p_send_init(const struct buffer *data, int dest, int tag, struct comm *comm,
                  enum send_mode mode, struct request **request) {
    return create_send(&persistent, data, process_of_rank(comm, dest), envelope_from(comm, tag),
                       comm, mode, request);
}
