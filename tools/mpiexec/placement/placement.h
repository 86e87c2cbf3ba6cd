/* Where each rank runs. */
#pragma once

#include "mpiexec/placement/domains.h"

/* For the ranks that a job has on this host. */
struct placements {
    int rank_count;
    int chosen[CPU_SETSIZE], chosen_count; /* CPUs */
    struct domains domains;
};

struct placement {
    int first_cpu;          /* where the rank starts, or -1 */
    const cpu_set_t *bound; /* where it must stay, or NULL */
};

/* Other jobs avoid the chosen CPUs while this process lives. Fails if the machine has no such part
 * as `binding` names. */
bool placement_choose(struct placements *placements, int rank_count, enum binding binding);

/* `rank` counts only this host's ranks. */
struct placement placement_of(const struct placements *placements, int rank);
