/* What collectives need to know of a communicator's virtual topology. src/comm/ builds it. */
#pragma once

#include "core/comm.h"

struct topology {
    struct object object;
    int kind; /* MPI_CART, MPI_GRAPH or MPI_DIST_GRAPH */
    /* This rank's neighbours in the order of the neighbourhood collectives. A rank may appear
     * twice, and a Cartesian grid's edge appears as MPI_PROC_NULL. */
    int source_count, destination_count;
    int *sources, *destinations;
};

/* NULL if the communicator has none. */
static inline struct topology *comm_topology(const struct comm *comm) {
    return (struct topology *)comm->topology;
}
