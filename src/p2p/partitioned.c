#include "p2p/partitioned.h"

#include "base/observer.h"
#include "core/errhandler.h"
#include "core/failure.h"
#include "core/progress.h"
#include "core/wait_description.h"
#include "data/gpu/device_type.h"
#include "p2p/protocol.h"

#include <inttypes.h>
#include <stdlib.h>

/* What the sender tells the receiver at initialization. */
struct terms {
    uint64_t context;
    int64_t partitions, partition_bytes;
};

struct partitioned {
    struct object object; /* the terms' message may outlive the request */
    struct request *whole;
    struct buffer first;
    int partitions, source, tag;
    struct terms terms;
    bool has_terms;
    int terms_error;
    int64_t pieces_pending;
    struct task poster;
    char *staging; /* where a receive with gaps lands, since pieces may end inside an element */
    /* For each of our partitions. Sending: 1 until it is ready. Receiving: its shares to come. */
    int64_t missing[];
};

static void destroy_state(struct object *object) {
    struct partitioned *state = (struct partitioned *)object;
    object_release(state->first.type);
    free(state->staging);
    free(state);
}

static int destroy_request(struct request *whole) {
    struct partitioned *state = whole->owner;
    lane_lock(whole->comm->lane);
    state->whole = NULL;
    lane_unlock_unchanged(whole->comm->lane);
    object_release(state);
    return MPI_SUCCESS;
}

static void count_piece(struct partitioned *state) {
    if (--state->pieces_pending == 0) request_complete(state->whole);
}

static void finish_sent_piece(struct request *piece) {
    struct partitioned *state = piece->owner;
    if (piece->error) state->whole->error = piece->error;
    request_free(piece);
    count_piece(state);
}

static int start_send(struct request *whole) {
    struct partitioned *state = whole->owner;
    for (int i = 0; i < state->partitions; i++) state->missing[i] = 1;
    state->pieces_pending = state->partitions;
    OBSERVE(on_started_send, whole->peer, state->partitions * buffer_bytes(&state->first));
    if (failure_has_struck()) whole->error = failure_check_message(whole->comm, whole->peer);
    return MPI_SUCCESS;
}

/* Each of the sender's partitions has as many shares as the receiver has partitions, and the other
 * way round. Unlike bytes, shares also tell when an empty partition has arrived. */
static void count_shares(struct partitioned *state, int64_t piece) {
    int64_t each = state->terms.partitions, end = (piece + 1) * state->partitions;
    for (int64_t at = piece * state->partitions, next; at < end; at = next) {
        next = min64(end, (at / each + 1) * each);
        state->missing[at / each] -= next - at;
    }
}

static void finish_received_piece(struct request *piece) {
    struct partitioned *state = piece->owner;
    if (!state->whole->error) state->whole->error = piece->error;
    int64_t at = piece->tag * state->terms.partition_bytes, end = at + piece->bytes;
    if (!state->whole->error) count_shares(state, piece->tag);
    request_free(piece);
    struct buffer all = {state->first.base, state->first.count * state->partitions,
                         state->first.type};
    if (state->staging && end > at) buffer_unpack(&all, at, state->staging + at, end - at);
    count_piece(state);
}

static int check_sizes_agree(const struct partitioned *state) {
    int64_t sent = state->terms.partitions * state->terms.partition_bytes;
    int64_t room = state->partitions * buffer_bytes(&state->first);
    if (sent == room) return MPI_SUCCESS;
    return error_new(sent > room ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT,
                     "the partitioned message from source %d with tag %d has %" PRId64
                     " bytes, but the receive buffer holds %" PRId64 " bytes",
                     state->source, state->tag, sent, room);
}

static bool post_receives(struct task *poster) {
    struct partitioned *state = CONTAINER_OF(poster, struct partitioned, poster);
    struct request *whole = state->whole;
    char *start = state->staging ? state->staging : buffer_start(&state->first);
    int64_t each = state->terms.partition_bytes;
    whole->error = state->terms_error ?: check_sizes_agree(state);
    for (int i = 0; !whole->error && i < state->partitions; i++)
        state->missing[i] = state->terms.partitions;
    state->pieces_pending = 1;  /* this function's own, so that nothing completes meanwhile */
    if (whole->error) each = 0; /* the pieces are dropped, so that the sender can finish */
    for (int i = 0; !state->terms_error && i < state->terms.partitions; i++) {
        struct buffer room = buffer_of_bytes(address_add(start, i * each), each);
        if (!state->staging && buffer_has_device_type(&state->first))
            room = buffer_of_gpu_bytes(room.base, each);
        struct envelope envelope = {state->terms.context, 0, i};
        struct request *piece;
        int error = p2p_post_receive(&room, whole->peer, envelope, whole->comm, &piece);
        if (error) {
            whole->error = error;
            break;
        }
        state->pieces_pending++;
        request_watch(piece, finish_received_piece, state);
    }
    count_piece(state);
    return true;
}

static int start_receive(struct request *whole) {
    struct partitioned *state = whole->owner;
    whole->source = state->source;
    if (state->source == MPI_PROC_NULL) {
        request_complete(whole);
        return MPI_SUCCESS;
    }
    whole->tag = state->tag;
    whole->bytes = state->partitions * buffer_bytes(&state->first);
    for (int i = 0; i < state->partitions; i++) state->missing[i] = 1; /* until it is known */
    if (state->has_terms) post_receives(&state->poster);
    return MPI_SUCCESS;
}

static void describe_whole(const struct request *whole, struct wait_description *description) {
    const struct partitioned *state = whole->owner;
    description_add(description, "a partitioned message with tag %d", state->tag);
    description_add_comm(description, whole->comm);
}

static const struct request_type send_type = {
    .start = start_send, .describe = describe_whole, .destroy = destroy_request};
static const struct request_type receive_type = {
    .start = start_receive, .describe = describe_whole, .destroy = destroy_request};

static void finish_terms(struct request *message) {
    struct partitioned *state = message->owner;
    struct request *whole = state->whole;
    state->terms_error = message->error;
    request_free(message);
    state->has_terms = true;
    if (whole && request_has_type(whole, &receive_type) && whole->state == REQUEST_ACTIVE)
        lane_schedule(whole->comm->lane, &state->poster);
    object_release(state);
}

static int create_state(const struct buffer *first, int partitions, bool needs_staging,
                        struct partitioned **created) {
    int64_t bytes;
    if (partitions <= 0)
        return error_new(MPI_ERR_ARG, "partitions is %d, but must be positive", partitions);
    if (__builtin_mul_overflow(buffer_bytes(first), partitions, &bytes))
        return error_new(MPI_ERR_COUNT, "the %d partitions have more than 2^63 bytes", partitions);
    struct partitioned *state = calloc(1, sizeof *state + (size_t)partitions * sizeof(int64_t));
    char *staging = needs_staging && bytes ? malloc((size_t)bytes) : NULL;
    if (!state || (needs_staging && bytes && !staging)) {
        free(state);
        free(staging);
        return error_no_memory("a partitioned message");
    }
    *state = (struct partitioned){.first = *first, .partitions = partitions, .staging = staging};
    object_init(&state->object, destroy_state);
    object_retain(first->type);
    task_init(&state->poster, post_receives);
    *created = state;
    return MPI_SUCCESS;
}

/* Makes the request and starts to exchange the terms. Takes over the state, even on failure. */
static int create_request(const struct request_type *type, struct partitioned *state, int rank,
                          int tag, struct comm *comm, struct request **request) {
    bool sends = type == &send_type;
    struct envelope envelope = {comm->context + CHANNEL_PARTITIONED, sends ? comm->rank : rank,
                                tag};
    struct buffer terms = buffer_of_bytes(&state->terms, sizeof state->terms);
    struct request *message = NULL;
    lane_lock(comm->lane);
    int error = request_reserve(comm->lane, 2);
    if (!error) {
        struct request *whole = *request = state->whole = request_take(type, comm);
        whole->owner = state;
        whole->peer = process_of_rank(comm, rank);
        if (rank != MPI_PROC_NULL)
            (sends ? p2p_post_send : p2p_post_receive)(&terms, whole->peer, envelope, comm,
                                                       &message);
    }
    if (message) request_watch(message, finish_terms, object_retain(state));
    lane_unlock(comm->lane);
    if (error) object_release(state);
    return error;
}

int partitioned_send_init(const struct buffer *first, int partitions, int dest, int tag,
                          struct comm *comm, struct request **request) {
    struct partitioned *state;
    int error = create_state(first, partitions, false, &state);
    if (error) return error;
    state->terms = (struct terms){comm_pick_context(), partitions, buffer_bytes(first)};
    return create_request(&send_type, state, dest, tag, comm, request);
}

int partitioned_receive_init(const struct buffer *first, int partitions, int source, int tag,
                             struct comm *comm, struct request **request) {
    struct partitioned *state;
    int error = create_state(first, partitions, !datatype_original(first->type)->dense, &state);
    if (error) return error;
    state->source = source;
    state->tag = tag;
    return create_request(&receive_type, state, source, tag, comm, request);
}

static int check_partition(const struct request *whole, const struct request_type *type,
                           int partition) {
    if (!request_has_type(whole, type))
        return error_new(MPI_ERR_REQUEST, "request is not from %s",
                         type == &send_type ? "MPI_Psend_init" : "MPI_Precv_init");
    const struct partitioned *state = whole->owner;
    if (partition >= 0 && partition < state->partitions) return MPI_SUCCESS;
    return error_new(MPI_ERR_ARG, "partition is %d, but the request has partitions 0 to %d",
                     partition, state->partitions - 1);
}

static int send_partition(struct request *whole, int partition) {
    int error = check_partition(whole, &send_type, partition);
    if (error) return error;
    struct partitioned *state = whole->owner;
    if (whole->state == REQUEST_INACTIVE)
        return error_new(MPI_ERR_REQUEST, "request has not been started");
    if (!state->missing[partition])
        return error_new(MPI_ERR_ARG, "partition %d is ready already", partition);
    struct buffer data = state->first;
    data.base = address_add(data.base, partition * data.count * data.type->extent);
    struct envelope envelope = {state->terms.context, 0, partition};
    struct request *piece = NULL;
    if (whole->peer != PROCESS_UNKNOWN)
        error = p2p_post_send(&data, whole->peer, envelope, whole->comm, &piece);
    if (error) return error;
    state->missing[partition] = 0;
    if (piece)
        request_watch(piece, finish_sent_piece, state);
    else
        count_piece(state);
    return MPI_SUCCESS;
}

/* Sends `length` partitions: those listed, or else those from `low` on. */
static int ready(struct request *whole, int64_t length, const int *list, int low) {
    struct comm *comm = whole->comm; /* another thread may free the request once it completes */
    int error = MPI_SUCCESS;
    struct lane *lane = comm->lane;
    lane_lock(lane);
    for (int64_t i = 0; !error && i < length; i++)
        error = send_partition(whole, list ? list[i] : (int)(low + i));
    if (error) error_blame(comm, error);
    lane_unlock(lane);
    /* The program may call nothing else until all are ready, and earlier partitions should move. */
    progress();
    return error;
}

int partitioned_ready_range(struct request *request, int low, int high) {
    int error = check_partition(request, &send_type, low);
    if (!error) error = check_partition(request, &send_type, high);
    if (!error && low > high)
        error =
            error_new(MPI_ERR_ARG, "partition_low (%d) is above partition_high (%d)", low, high);
    return error ? error_blame(request->comm, error) : ready(request, high - low + 1, NULL, low);
}

int partitioned_ready_list(struct request *request, int length, const int *partitions) {
    return ready(request, length, partitions, 0);
}

int partitioned_arrived(struct request *request, int partition, int *flag) {
    *flag = true;
    if (!request) return MPI_SUCCESS;
    int error = check_partition(request, &receive_type, partition);
    if (error) return error_blame(request->comm, error);
    const struct partitioned *state = request->owner;
    bool moved = progress();
    lane_lock(request->comm->lane);
    *flag = request->state == REQUEST_INACTIVE || state->missing[partition] == 0;
    if (!*flag && request_is_complete(request)) error = error_blame(request->comm, request->error);
    lane_unlock_unchanged(request->comm->lane);
    if (!*flag && !moved) wait_after_failed_test(request->peer);
    return error;
}
