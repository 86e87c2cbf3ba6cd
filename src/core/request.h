/* Requests: operations in flight, whether the program holds their handles or the library does. */
#pragma once

#include "core/comm.h"
#include "core/lane.h"

struct request;

/* What differs between kinds of request. Any function may be NULL. */
struct request_type {
    /* Makes the request persistent. Called on an active request, which it may complete at once. */
    int (*start)(struct request *request);
    int (*cancel)(struct request *request);
    /* Frees what `owner` holds. Its error is that of the call that frees the request. */
    int (*destroy)(struct request *request);
    /* Whether the program may free the request while it is active. */
    bool may_abandon;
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
};

/* The request starts active, or inactive if it is persistent. */
int request_create(const struct request_type *type, struct comm *comm, struct request **request);

/* Ends an active request. Set `error` first if it failed. */
void request_complete(struct request *request);

static inline bool request_is_complete(const struct request *request) {
    return request->state == REQUEST_COMPLETE;
}

/* Makes progress until the request is complete, and returns its error. */
int request_wait(struct request *request);

/* For a request that is not active. */
int request_free(struct request *request);

/* Gives the request to the program. */
MPI_Request request_publish(struct request *request);
