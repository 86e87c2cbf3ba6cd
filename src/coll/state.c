#include "coll/state.h"

#include "base/error.h"
#include "coll/operation.h"

#include <stdlib.h>

/* Setting up teams costs about as much as this many small collectives, and many communicators are
 * freed after one or two. */
enum { CALLS_BEFORE_SETUP = 4 };

static void destroy(struct object *object) {
    struct coll_state *state = (struct coll_state *)object;
    while (state->setups) {
        struct hierarchy_setup *setup = state->setups;
        state->setups = setup->next;
        setup_destroy(setup);
    }
    for (int kind = 0; state->plans && kind < COLL_KIND_COUNT; kind++)
        for (struct plan *plan = state->plans[kind], *next; plan; plan = next) {
            next = plan->next;
            operation_free_bound(plan);
            free(plan);
        }
    offload_team_destroy(state->offload.team);
    free(state->plans);
    free(state);
}

int coll_state_create(struct comm *comm) {
    struct coll_state *state = malloc(sizeof *state);
    if (!state) return error_no_memory("a communicator's collectives");
    *state =
        (struct coll_state){.calls_before_setup = comm == &comm_world ? 0 : CALLS_BEFORE_SETUP};
    object_init(&state->object, destroy);
    int error =
        comm_is_inter(comm) ? MPI_SUCCESS : placement_of_group(comm->group, &state->placement);
    if (error)
        free(state);
    else
        comm->collectives = &state->object;
    return error;
}

int coll_state_setup(struct comm *comm, struct grouping grouping, int tag,
                     struct hierarchy_setup **found) {
    struct coll_state *state = coll_state_of(comm);
    if (state->calls_before_setup > 0) {
        state->calls_before_setup--;
        *found = NULL;
        return MPI_SUCCESS;
    }
    struct hierarchy_setup **link = &state->setups;
    while (*link && !grouping_equals((*link)->grouping, grouping)) link = &(*link)->next;
    int error = *link ? MPI_SUCCESS : setup_create(comm, state->placement, grouping, tag, link);
    if (!error) *found = *link;
    return error;
}
