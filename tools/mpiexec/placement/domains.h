/* The parts of the machine that ranks can be bound to, from hwloc. */
#pragma once

#include "mpiexec/plan/plan.h"

#include <sched.h>

struct domains {
    cpu_set_t *sets; /* each has some allowed CPUs; neighbours in the machine are adjacent */
    int count;
};

/* The caller frees `sets`. There are none if hwloc, or this kind of part, is missing. For
 * BIND_DEFAULT they are the L3 caches or the NUMA nodes, whichever are more. */
struct domains domains_find(enum binding binding);
