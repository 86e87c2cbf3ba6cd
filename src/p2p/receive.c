/* The receive calls. */
#include "core/status.h"
#include "job/wait/wait.h"
#include "p2p/describe.h"
#include "p2p/protocol.h"

static inline struct envelope envelope_for(const struct comm *comm, int source, int tag) {
    return (struct envelope){comm->context + CHANNEL_USER, source, tag};
}

static inline bool is_idle(const struct comm *comm, process_t from, int source) {
    return unlikely(from == PROCESS_UNKNOWN) && (source == MPI_PROC_NULL || !comm->open_ranks);
}

static ALWAYS_INLINE void start_receive(struct request *receive, process_t from,
                                        struct envelope wanted) {
    if (is_idle(receive->comm, from, wanted.source)) {
        receive->source = MPI_PROC_NULL;
        transfer_complete_idle(receive);
        return;
    }
    struct lane *lane = receive->comm->lane;
    struct unexpected_message *unexpected = unexpected_find(&lane->unexpected, wanted);
    if (unexpected) {
        unexpected_remove(&lane->unexpected, unexpected);
        deliver_message(CONTAINER_OF(unexpected, struct message, queued), receive);
    } else {
        receive->stage = RECEIVE_POSTED;
        posted_append(&lane->posted, &receive->queued);
    }
}

static int restart_receive(struct request *receive) {
    receive->peer = process_of_rank(receive->comm, receive->queued.envelope.source);
    start_receive(receive, receive->peer, receive->queued.envelope);
    return MPI_SUCCESS;
}

static int cancel_receive(struct request *receive) {
    struct lane *lane = receive->comm->lane;
    lane_lock(lane);
    if (!request_is_complete(receive) && receive->stage == RECEIVE_POSTED) {
        posted_remove(&lane->posted, &receive->queued);
        receive->cancelled = true;
        receive->bytes = 0;
        request_complete(receive);
    }
    lane_unlock(lane);
    return MPI_SUCCESS;
}

static const struct request_type once = {.cancel = cancel_receive,
                                         .interrupt = interrupt_receive,
                                         .stall = interrupt_wildcard,
                                         .destroy = transfer_destroy,
                                         .describe = describe_receive,
                                         .may_abandon = true};
static const struct request_type persistent = {.start = restart_receive,
                                               .cancel = cancel_receive,
                                               .interrupt = interrupt_receive,
                                               .stall = interrupt_wildcard,
                                               .destroy = transfer_destroy,
                                               .describe = describe_receive,
                                               .may_abandon = true};

static ALWAYS_INLINE int post(const struct buffer *data, process_t from, struct envelope envelope,
                              struct comm *comm, struct request **request) {
    lane_lock(comm->lane);
    int error = request_reserve(comm->lane, 1);
    if (likely(!error)) {
        struct request *receive = *request = request_take(&once, comm);
        transfer_prepare(receive, data, from, envelope);
        start_receive(receive, from, envelope);
    }
    lane_unlock(comm->lane);
    return error;
}

int p2p_post_receive(const struct buffer *data, process_t from, struct envelope envelope,
                     struct comm *comm, struct request **request) {
    return post(data, from, envelope, comm, request);
}

int p2p_ireceive(const struct buffer *data, int source, int tag, struct comm *comm,
                 struct request **request) {
    return post(data, process_of_rank(comm, source), envelope_for(comm, source, tag), comm,
                request);
}

int p2p_receive_init(const struct buffer *data, int source, int tag, struct comm *comm,
                     struct request **request) {
    int error = request_create(&persistent, comm, request);
    if (!error) transfer_prepare(*request, data, PROCESS_UNKNOWN, envelope_for(comm, source, tag));
    return error;
}

/* With nothing else in flight, a blocking receive can watch its sender's ring for a moment and take
 * a one-packet message straight from there, with no request. */
static ALWAYS_INLINE bool receive_directly(const struct buffer *data, process_t from,
                                           struct envelope wanted, struct lane *lane, int64_t least,
                                           MPI_Status *status) {
    if (!posted_is_empty(&lane->posted) || !list_is_empty(&lane->tasks) ||
        unexpected_find(&lane->unexpected, wanted))
        return false;
    struct link *link = &peer_of(lane, from)->link;
    const struct cell *cell;
    for (uint32_t looks = 0; !(cell = link_peek(link)); looks++)
        if (link->in == &silent_ring || link->connection || !wait_is_brief(looks) ||
            lock_is_wanted(&lane->lock))
            return false;
    struct envelope sent = cell_envelope(cell);
    int64_t bytes = cell->bytes;
    if (cell->kind != PACKET_WHOLE || !envelope_matches(wanted, sent) ||
        bytes > buffer_bytes(data) || bytes < least)
        return false;
    payload_read(data, 0, link_payload(cell), bytes);
    link_consume(link);
    status_set(status, sent.source, sent.tag, bytes);
    return true;
}

bool p2p_receive_at_once(const struct buffer *data, process_t from, struct envelope envelope,
                         struct comm *comm) {
    return receive_directly(data, from, envelope, comm->lane, buffer_bytes(data),
                            MPI_STATUS_IGNORE);
}

static NOINLINE int receive_slowly(struct buffer data, int source, int tag, struct comm *comm,
                                   MPI_Status *status) {
    struct request *receive;
    int error = p2p_ireceive(&data, source, tag, comm, &receive);
    return error ? error : request_finish(receive, status);
}

int p2p_receive(const struct buffer *data, int source, int tag, struct comm *comm,
                MPI_Status *status) {
    lane_lock(comm->lane);
    bool is_done = (unsigned)source < (unsigned)comm->open_ranks &&
                   receive_directly(data, group_process(comm->peers, source),
                                    envelope_for(comm, source, tag), comm->lane, 0, status);
    lane_unlock(comm->lane);
    return is_done ? MPI_SUCCESS : receive_slowly(*data, source, tag, comm, status);
}

int receive_message(const struct buffer *data, struct message *message, struct comm *comm,
                    struct request **request) {
    int error = request_create(&once, comm, request);
    if (error) return error;
    transfer_prepare(*request, data, PROCESS_UNKNOWN, message->queued.envelope);
    deliver_message(message, *request);
    return MPI_SUCCESS;
}
