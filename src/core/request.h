/* Requests: operations in flight, whether the program holds their handles or the library does.
 * A request belongs to its communicator's lane. The functions here lock that lane themselves, but
 * for request_reserve, request_take, request_complete and request_is_complete. */
#pragma once

#include "base/error.h"
#include "core/comm.h"
#include "core/lane.h"
#include "core/status.h"
#include "data/buffer.h"

struct request;
struct wait_description;

/* What differs between kinds of request. Any function may be NULL. Those that may call the program,
 * `cancel`, `query` and `destroy`, need not run with the lane locked. */
struct request_type {
    /* Makes the request persistent. Called on an active request, which it may complete at once. */
    int (*start)(struct request *request);
    int (*cancel)(struct request *request);
    /* Fills in the status, where the request's own fields do not. */
    int (*query)(struct request *request, MPI_Status *status);
    /* Frees what `owner` holds. Its error is that of the call that frees the request. */
    int (*destroy)(struct request *request);
    /* Says what an active request waits for, with the lane locked. */
    void (*describe)(const struct request *request, struct wait_description *description);
    /* These two run on an active request once a failure has struck. The first ends it, or begins
     * to, if it can no longer succeed, and returns whether it did. The second is for the request's
     * waiter, and may also give an error that leaves it active. */
    bool (*interrupt)(struct request *request);
    int (*stall)(struct request *request);
    /* Whether the program may free the request while it is active. */
    bool may_abandon;
    /* The real type, if this is a copy through which a tool follows the request. */
    const struct request_type *wrapped;
};

enum request_state { REQUEST_INACTIVE, REQUEST_ACTIVE, REQUEST_COMPLETE };

struct request {
    handle_t handle;
    const struct request_type *type;
    struct comm *comm; /* retained; its handler gets the request's error */
    enum request_state state;
    int error;
    /* The one process that the request now waits for, if known, so that waiting for a process that
     * has finished is an error and not a hang. */
    process_t peer;
    /* Runs when the request completes, perhaps deep inside progress. It may free the request and
     * schedule a task, but must not communicate. */
    void (*on_complete)(struct request *request);
    void *owner; /* for the type's functions, or for on_complete */

    /* The status. */
    int64_t bytes;
    int source, tag;
    bool cancelled;

    /* A send or receive in flight; src/p2p/ gives these their meaning. */
    uint8_t stage, mode;
    bool is_awaited;
    struct buffer data;
    union {
        struct posted_receive queued; /* a send uses only the link and the envelope */
        struct {
            struct list link;
            int64_t answer;
            uint64_t copy;
        } one_sided; /* the numbers that it waits for: see rma/active_message.c */
    };
    int64_t position, untruncated_bytes; /* the second is set with MPI_ERR_TRUNCATE */
    uint64_t id, peer_id;
    uint64_t peer_address, peer_place;
    const struct remote_key *peer_key;      /* only while the method is chosen */
    int64_t matched_at;                     /* 0 unless its way of moving is being timed */
    const struct rendezvous_method *method; /* NULL unless a long message is moving */
    void *method_state;
};

/* Never freed, so a late packet can always look at the request that its id names. */
struct request_block {
    struct request_block *next;
    struct request requests[HANDLE_RUN];
};

COLD int request_grow_pool(struct lane *lane);

/* Makes sure that the next few request_create calls on the lane succeed. */
static inline int request_reserve(struct lane *lane, int count) {
    for (const struct request *spare = lane->free_requests; spare; spare = spare->owner)
        if (--count == 0) return MPI_SUCCESS;
    return request_grow_pool(lane);
}

/* Takes a reserved request, with the lane locked. It starts active, or inactive if persistent. */
static inline struct request *request_take(const struct request_type *type, struct comm *comm) {
    struct request *request = comm->lane->free_requests;
    comm->lane->free_requests = request->owner;
    request->type = type;
    request->comm = comm;
    if (comm->request_count++ == 0) object_retain(comm);
    request->state = type->start ? REQUEST_INACTIVE : REQUEST_ACTIVE;
    request->error = MPI_SUCCESS;
    request->peer = PROCESS_UNKNOWN;
    request->on_complete = NULL;
    request->owner = NULL;
    request->bytes = 0;
    request->source = MPI_ANY_SOURCE;
    request->tag = MPI_ANY_TAG;
    request->cancelled = false;
    return request;
}

static inline int request_create(const struct request_type *type, struct comm *comm,
                                 struct request **created) {
    lane_lock(comm->lane);
    int error = request_reserve(comm->lane, 1);
    if (likely(!error)) *created = request_take(type, comm);
    lane_unlock_unchanged(comm->lane);
    return error;
}

/* Ends an active request. Set `error` first if it failed. */
static inline void request_complete(struct request *request) {
    request->state = REQUEST_COMPLETE;
    if (request->on_complete) request->on_complete(request);
}

static inline bool request_has_type(const struct request *request,
                                    const struct request_type *type) {
    return request->type == type || request->type->wrapped == type;
}

static inline bool request_is_complete(const struct request *request) {
    return request->state == REQUEST_COMPLETE;
}

/* Fills in the status from the request's own fields, and returns its error. */
static inline int request_report_own(const struct request *request, MPI_Status *status) {
    status_set(status, request->source, request->tag, request->bytes);
    if (unlikely(request->cancelled) && status) status_set_cancelled(status, true);
    return request->error;
}

/* Gives a request its on_complete, which runs now if it is complete already. Needs the lane locked.
 */
static inline void request_watch(struct request *request, void (*on_complete)(struct request *),
                                 void *owner) {
    request->owner = owner;
    request->on_complete = on_complete;
    if (request_is_complete(request)) on_complete(request);
}

/* A consistent look at a request that another thread may be advancing. */
struct request_glance {
    enum request_state state;
    process_t peer;
};

static inline struct request_glance request_glance(const struct request *request) {
    if (!threads_active()) return (struct request_glance){request->state, request->peer};
    lane_lock(request->comm->lane);
    struct request_glance glance = {request->state, request->peer};
    lane_unlock_unchanged(request->comm->lane);
    return glance;
}

/* MPIX_ERR_PROC_FAILED_PENDING if the request is a wildcard receive that the program holds, and a
 * possible sender has died. */
COLD int request_check_stall(struct request *request);

static inline bool error_is_stall(int error) {
    return unlikely(error) && error_class_of(error) == MPIX_ERR_PROC_FAILED_PENDING;
}

/* Makes progress until the request is complete or stalls, and returns its error. */
int request_wait(struct request *request);

/* For a request that is not active. A request keeps its handle slot for life. */
static inline int request_free(struct request *request) {
    int error = request->type->destroy ? request->type->destroy(request) : MPI_SUCCESS;
    struct comm *comm = request->comm;
    request->handle = handle_renew(request->handle);
    handle_set_kind(request->handle, HANDLE_HIDDEN_REQUEST);
    lane_lock(comm->lane);
    request->owner = comm->lane->free_requests;
    comm->lane->free_requests = request;
    bool was_last = --comm->request_count == 0;
    lane_unlock_unchanged(comm->lane);
    if (was_last) object_release(comm);
    return error;
}

/* Gives the request to the program. */
static inline MPI_Request request_publish(struct request *request) {
    handle_set_kind(request->handle, HANDLE_REQUEST);
    return (MPI_Request)request->handle;
}

/* Waits, fills in the status, frees the request and returns its error: a blocking call's end. */
int request_finish(struct request *request, MPI_Status *status);

/* MPI_Start, MPI_Cancel and MPI_Request_free. */
int request_start(struct request *request);
int request_cancel(struct request *request);
int request_abandon(struct request *request);

/* Visits the requests that the program holds. No other thread may be inside MPI. */
void request_visit_programs(void (*visit)(const struct request *, void *), void *subject);

/* Completes the requests that the program does not hold, such as those that it freed, on each
 * communicator that `is_chosen` picks. */
typedef bool comm_filter(const struct comm *comm, const void *subject);
void request_settle(comm_filter *is_chosen, const void *subject);
