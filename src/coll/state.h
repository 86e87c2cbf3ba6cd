/* What a communicator remembers between collectives. It stays a few words until teams are set up.
 */
#pragma once

#include "coll/plan.h"

struct coll_state {
    struct object object;
    uint32_t calls, persistent_calls;
    int calls_before_setup;
    struct plan **plans;               /* which the communicator borrows */
    const struct placement *placement; /* its group's; NULL in an intercommunicator */
    struct hierarchy_setup *setups;
    struct offload offload;
};

/* NULL before the first collective. */
static inline struct coll_state *coll_state_of(const struct comm *comm) {
    return (struct coll_state *)comm->collectives;
}

int coll_state_create(struct comm *comm);

static inline bool coll_state_spans_hosts(const struct coll_state *state) {
    return state->placement && state->placement->host_count > 1;
}

enum { COLL_TAG_RANGE = 1 << 30 };

/* A persistent call keeps its tag for life, so it draws from a range of its own. */
static inline int coll_state_next_tag(struct coll_state *state, bool is_persistent) {
    return (int)(is_persistent ? COLL_TAG_RANGE + state->persistent_calls++ % COLL_TAG_RANGE
                               : state->calls++ % COLL_TAG_RANGE);
}

/* For a call that would use teams. Gives NULL for a young communicator's first few, and otherwise
 * finds the set-up, or begins it under the call's tag. */
int coll_state_setup(struct comm *comm, struct grouping grouping, int tag,
                     struct hierarchy_setup **found);
