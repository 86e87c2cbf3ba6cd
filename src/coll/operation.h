/* One collective call in flight, or one persistent request. Its lane must be locked. */
#pragma once

#include "coll/state.h"

struct operation {
    struct held_call held; /* with the request, whose owner this is */
    struct coll_call call;
    struct signature signature;
    int tag;
    bool is_persistent, is_routed;
    const struct plan *plan; /* NULL until it is finished */
    struct plan own_plan;    /* if the communicator has none; begun once `is_routed` */

    /* Either a team of all ranks runs the call, */
    struct team_run run;

    /* or a schedule does. */
    struct execution execution;
    int64_t *offsets; /* of the blocks of a v form */
    char token;       /* a barrier's data */

    struct task gpu_starter; /* after a vote for the schedule */
};

static inline struct comm *operation_comm(const struct operation *operation) {
    return operation->held.request->comm;
}

/* Makes the operation's request, which is active unless it is persistent. */
int operation_create(struct comm *comm, const struct coll_call *call, bool is_persistent,
                     struct operation **created);

/* Makes a plan, unless one is set, and follows it. Any error ends the request. */
void operation_start(struct operation *operation);

/* A plan's start functions. */
void operation_start_alone(struct operation *operation);
void operation_start_team(struct operation *operation);
void operation_start_vote(struct operation *operation);
void operation_start_schedule(struct operation *operation);

/* Sets up `execution` for the choice, but for its report function. */
int operation_bind_schedule(struct operation *operation, const struct choice *choice);

void operation_free_spares(void);
