/* One job, as an agent sees it. Each part of the agent keeps its own state here. */
#pragma once

#include "mpiexec/placement/seat.h"
#include "mpiexec/plan/hosts.h"
#include "mpiexec/plan/plan.h"

struct launch {
    struct launch *next;
    int number;
    struct plan plan;
    int32_t *host_of; /* as in a job_layout */
    int this_host;    /* -1 if no rank is here */
    int local_count;
    bool is_adopted;    /* another launcher has started the ranks */
    char name[32];      /* of the socket that this host's ranks call */
    struct seat *seats; /* of this host's ranks */
    struct barrier *barrier;
    struct programs *programs;
    struct ranks *ranks;
    struct rounds *rounds;
    struct streams *streams;
};

extern struct launch *launches;

/* At the root: completes the plan, and starts the job on every host that `host_of` names (see
 * `options`). `exported` names variables that travel although they describe a host. */
void launch_start(struct plan plan, const struct host **host_of, struct words exported);

/* Lets the ranks of a held job go on, here and below. */
void launch_release(struct launch *launch);

/* Takes a message that concerns one job, and returns whether it makes sense. */
bool launch_take(const struct message *message);

bool launch_has_rank(const struct launch *launch, int rank);

static inline struct message launch_message(const struct launch *launch, enum message_kind kind,
                                            int rank, int number) {
    return (struct message){kind, .job = launch->number, .rank = rank, .number = number};
}
