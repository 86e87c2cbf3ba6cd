/* A hierarchy with a team for each of its groups. The ranks of a host agree on it in the
 * background. The call that starts the agreement is the same on every rank, and it and later calls
 * that want these teams are held back until the outcome is known; so all switch at the same call,
 * though starting one never waits. If any rank refuses, none has teams. */
#pragma once

#include "coll/hierarchy/hierarchy.h"
#include "coll/schedule/engine.h"

/* A call that is held back. */
struct held_call {
    struct list link;
    struct request *request; /* told whom the agreement waits for */
    void (*resume)(struct held_call *call);
};

struct hierarchy_setup {
    struct hierarchy_setup *next;
    struct grouping grouping;
    uint64_t serial; /* names the hierarchy in the schedule cache */
    struct hierarchy hierarchy;
    struct lane *lane;
    struct team **teams;         /* by tier; NULL if refused */
    struct agreement *agreement; /* NULL once the outcome is known */
    bool may_have_gpu;           /* on any rank of the host */
    int error;                   /* if there is no outcome, nor even a hierarchy */
};

/* Begins the agreement, under a tag of its own. Unless that is over at once, the caller must hold
 * a call back, which keeps the communicator alive. */
int setup_create(struct comm *comm, const struct placement *placement, struct grouping grouping,
                 int tag, struct hierarchy_setup **created);
void setup_destroy(struct hierarchy_setup *setup);

/* Held calls resume in order. */
void setup_hold(struct hierarchy_setup *setup, struct held_call *call);
