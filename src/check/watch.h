/* Following a request of the program's through its life. A watched request gets a type of its own
 * around the real one, so the calls that start and complete requests know nothing of this. */
#pragma once

#include "base/hash_table.h"
#include "check/claims.h"
#include "core/request.h"

enum watch_event {
    WATCH_STARTING, /* a persistent request */
    WATCH_CANCELLING,
    WATCH_CANCELLED, /* at once */
    WATCH_COMPLETED, /* the program has heard so; perhaps more than once */
    WATCH_ENDING,
};

/* It may be the first member of a struct that holds more. */
struct watch {
    struct hash_node node;
    struct request_type type;
    const struct request_type *real;
    struct claims claims;
    /* May be NULL. It runs with the lane locked. Only WATCH_COMPLETED has a status. */
    void (*notice)(struct watch *watch, enum watch_event event, struct request *request,
                   const MPI_Status *status);
};

/* Zeroed, with its claims from here. */
void *watch_create(size_t bytes);

/* Takes over the watch, and passes on the error of the call that was to make the request. Unless
 * that is persistent, this holds the claims, and seals those that are read. */
int watch_attach(struct watch *watch, int error, struct request **made);
