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
            {
                operation_free_bound(plan);
                free(plan);
            }
        }
    free(state->plans);
    free(state->placement);
    free(state);
}

static int host_of(const struct comm *comm, int rank) {
    return hardware_host_of(group_process(comm->group, rank));
}

static bool spans_hosts(const struct comm *comm) {
    for (int rank = 1, first = host_of(comm, 0); rank < comm->size; rank++)
        if (host_of(comm, rank) != first) return true;
    return false;
}

static int place(struct coll_state *state, const struct comm *comm) {
    int *hosts = malloc((size_t)comm->size * sizeof *hosts);
    if (!hosts) return error_no_memory("the ranks' placement");
    for (int rank = 0; rank < comm->size; rank++) hosts[rank] = host_of(comm, rank);
    int error = placement_create(hosts, comm->size, &state->placement);
    free(hosts);
    return error;
}

int coll_state_place(struct comm *comm) {
    struct coll_state *state = coll_state_of(comm);
    return state->placement ? MPI_SUCCESS : place(state, comm);
}

int coll_state_create(struct comm *comm) {
    struct coll_state *state = malloc(sizeof *state);
    if (!state) return error_no_memory("a communicator's collectives");
    *state =
        (struct coll_state){.calls_before_setup = comm == &comm_world ? 0 : CALLS_BEFORE_SETUP};
    object_init(&state->object, destroy);
    int error = !comm_is_inter(comm) && spans_hosts(comm) ? place(state, comm) : MPI_SUCCESS;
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
    int error = coll_state_place(comm);
    if (!error && !*link) error = setup_create(comm, state->placement, grouping, tag, link);
    if (!error) *found = *link;
    return error;
}
