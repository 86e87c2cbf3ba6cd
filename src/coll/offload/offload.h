/* The algorithm `offload`: the step between hosts goes to UCC, which reaches the switches' own
 * collectives.
 *
 * UCC blocks while it connects processes, so MPI_Init opens it on all ranks, and only a blocking
 * call forms a communicator's team of leaders. Both end with a vote, and so all ranks agree on
 * whether a call is offloaded. A team's calls must start in one order, which rules out persistent
 * ones. */
#pragma once

#include "coll/node/team.h"
#include "coll/selection/table.h"

enum offload_stage { OFFLOAD_UNTRIED, OFFLOAD_FORMING, OFFLOAD_READY, OFFLOAD_REFUSED };

/* A communicator's part. */
struct offload {
    _Atomic enum offload_stage stage; /* the same on every rank */
    struct offload_team *team;        /* only on the first rank of each host */
};

/* Whether the table has a rule for it. Otherwise nothing here runs. */
extern bool offload_is_named;

/* For MPI_Init and MPI_Finalize. They wait for all ranks, if the table has such a rule. The first
 * succeeds without UCC too, and says so. No other thread may communicate during the second. */
int offload_open(bool has_threads);
void offload_close(void);

/* Before a blocking call, which may form the team. */
int offload_consider(struct comm *comm, const struct coll_call *call);

/* Whether UCC has the operation, and cannot change a bit of its result. */
bool offload_suits(const struct reduction *reduction);

bool offload_is_ready(const struct comm *comm);

/* The same on every rank. Not for persistent calls. */
static inline bool offload_may_serve(const struct comm *comm, const struct coll_call *call) {
    return unlikely(offload_is_named) && offload_is_ready(comm) && offload_suits(&call->reduction);
}

/* Like team_queue and team_start, but that the runs go in the order of their calls' tags. One that
 * never starts holds the place of a call that has yet to queue its own, until it is withdrawn.
 * The call's buffers have no gaps. All need the lane locked. */
void offload_queue(struct offload_team *team, struct team_run *run, int tag);
void offload_start(struct offload_team *team, struct team_run *run);
void offload_withdraw(struct offload_team *team, struct team_run *run);

/* With no run queued. The team may be NULL. */
void offload_team_destroy(struct offload_team *team);
