/* Where each of a host's ranks runs. */
#pragma once

#include "mpiexec/placement/policy.h"
#include "mpiexec/placement/spread.h"

struct demand {
    int rank_count;
    enum threading threading;
    const char **lists; /* each rank's cores, from a rank file; or NULL */
};

/* The functions that return a text fail with it, and the caller frees it. */

/* The allowed CPUs, as far as --cpu-set leaves them. */
char *placement_find_usable(const struct policy *policy, cpu_set_t *usable);

/* Fills in a seat for each rank. */
char *placement_choose(const struct policy *policy, struct demand demand, struct seat *seats);

/* Whether the ranks outnumber the CPUs that they can use. */
bool placement_is_crowded(const struct seat *seats, int count);
