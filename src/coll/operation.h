/* One collective call in flight, or one persistent request. Its lane must be locked. */
#pragma once

#include "coll/state.h"

/* What a schedule depends on beside its plan, if the call has equal blocks without gaps. Otherwise
 * `unit` is 0. */
struct call_shape {
    int64_t send_bytes, receive_bytes, unit;
    int root, in_place;
};

struct operation {
    struct held_call held; /* with the request, whose owner this is */
    struct coll_call call;
    struct signature signature;
    int tag;
    bool is_persistent, is_routed;
    struct plan *plan;    /* NULL until it is finished */
    struct plan own_plan; /* if the communicator has none; begun once `is_routed` */

    /* Either a team of all ranks runs the call, */
    struct team_run run;

    /* or a schedule does. */
    struct execution execution;
    struct call_shape shape; /* for which that was bound */
    int64_t *offsets;        /* of the blocks of a v form */
    char token;              /* a barrier's data */

    struct task gpu_starter; /* after a vote for the schedule */
};

static inline struct comm *operation_comm(const struct operation *operation) {
    return operation->held.request->comm;
}

/* Makes the operation's request, which is active unless it is persistent. `plan` may be NULL. */
int operation_create(struct comm *comm, const struct coll_call *call, struct plan *plan,
                     bool is_persistent, struct operation **created);

/* Makes a plan, unless one is set, and follows it. Any error ends the request. */
void operation_start(struct operation *operation);

/* A plan's start functions. */
void operation_start_alone(struct operation *operation);
void operation_start_team(struct operation *operation);
void operation_start_vote(struct operation *operation);
void operation_start_schedule(struct operation *operation);

/* Sets up `execution` for the choice, but for its report function. */
int operation_bind_schedule(struct operation *operation, const struct choice *choice);

/* Whether the execution is worth keeping for its plan's next call. */
bool operation_may_stay_bound(const struct operation *operation);

void operation_free_bound(struct plan *plan);
void operation_free_spares(void);
