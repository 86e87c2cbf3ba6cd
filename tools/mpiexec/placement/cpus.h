/* The CPUs that mpiexec may use. These few facts come straight from the kernel, because loading
 * hwloc takes longer than a whole small job. */
#pragma once

#include "base/basics.h"

#include <sched.h>

const cpu_set_t *cpus_allowed(void);

/* The hardware threads of `cpu`'s core, as far as they are allowed. */
cpu_set_t cpus_of_core(int cpu);

/* How many ranks can run at once, given the affinity mask and the cgroup's quota. */
double cpus_capacity(void);

/* The same in physical cores, and at least 1. */
int cpus_usable_cores(void);

/* Whether the allowed CPUs lie in more than one L3 cache or NUMA node. */
bool cpus_span_domains(void);
