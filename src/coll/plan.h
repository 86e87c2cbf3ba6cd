/* How a collective starts. A communicator keeps a plan for each collective and range of sizes that
 * it has met, so only the first such call consults the table. All need the lane locked. */
#pragma once

#include "base/settings.h"
#include "coll/hierarchy/setup.h"
#include "coll/offload/offload.h"
#include "coll/selection/select.h"

struct operation;

struct plan {
    struct plan *next; /* of the same collective */
    /* The calls that it serves, with `choice.bytes`. */
    enum order order;
    bool may_offload;
    bool serves_any_order; /* and either value of `may_offload` */
    int64_t largest_unit;

    /* Sets an operation going. Any error ends its request. */
    void (*start)(struct operation *operation);
    /* Does a whole blocking call without a request. May be NULL. */
    int (*run)(const struct plan *plan, struct comm *comm, const struct coll_call *call,
               int64_t bytes);

    struct team *team;             /* of all ranks, if it runs the call or votes on it */
    uint64_t *usage;               /* counts that team's calls */
    struct choice choice, on_gpu;  /* the second is for a unanimous vote: see node/vote.h */
    struct hierarchy_setup *setup; /* a persistent call's plan owns it */
    bool is_provisional;           /* the next such call may get another */
    struct operation *bound;       /* an ended one, whose schedule the next call may run again */
};

extern struct table plan_table;

static inline bool coll_is_alone(const struct comm *comm, const struct coll_call *call) {
    return comm->size == 1 && !comm_is_inter(comm) && !coll_is_neighborly(call->kind);
}

static inline enum order order_of(const struct reduction *reduction) {
    if (!reduction->op) return ORDER_ANY;
    if (!reduction->op->commutative) return ORDER_BY_RANK;
    if (reduction_is_exact(reduction)) return ORDER_ANY;
    return settings.reduce_by_rank ? ORDER_BY_RANK : ORDER_BY_HOST;
}

/* `bytes` are the call's coll_bytes. */
static ALWAYS_INLINE struct plan *plan_find(const struct comm *comm, const struct coll_call *call,
                                            int64_t bytes) {
    struct plan *plan = likely(comm->plans) ? comm->plans[call->kind] : NULL;

    while (plan && unlikely(!range_holds(plan->choice.bytes, bytes) ||
                            (!plan->serves_any_order &&
                             (plan->order != order_of(&call->reduction) ||
                              plan->may_offload != offload_may_serve(comm, call))) ||
                            call->reduction.unit > plan->largest_unit))
        plan = plan->next;
    return plan;
}

/* Chooses the algorithm, and finds the teams that it would use, or begins to set them up under the
 * call's tag. Persistent calls may start in any order, so each needs teams of its own. */
int plan_begin(struct plan *plan, struct comm *comm, const struct coll_call *call, int tag,
               bool is_persistent);

/* Whether the table would choose offload, if the communicator had a team for it. */
bool plan_would_offload(const struct comm *comm, const struct coll_call *call);

/* Once it is known whether there are teams. Keeps a copy, unless the plan is provisional. */
int plan_finish(struct plan *plan, struct comm *comm, const struct coll_call *call);
