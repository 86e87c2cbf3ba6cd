/* The CPUs that mpiexec may use. These few facts come straight from the kernel, because loading
 * hwloc takes longer than a whole small job. */
#pragma once

#include "mpiexec/placement/parts.h"

/* If hwloc describes another machine (HWLOC_SYNTHETIC, HWLOC_XMLFILE), takes the facts from that.
 */
void cpus_follow_hwloc(void);

const cpu_set_t *cpus_allowed(void);

/* The hardware threads of `cpu`'s core, as far as they are allowed. */
cpu_set_t cpus_of_core(int cpu);

/* How many ranks can run at once, given the affinity mask and the cgroup's quota. */
double cpus_capacity(void);

/* The same in physical cores, and at least 1. */
int cpus_usable_cores(void);

/* Whether the allowed CPUs lie in more than one L3 cache or NUMA node. */
bool cpus_span_domains(void);

/* As parts_find does for NUMA nodes, but there is always one. */
struct parts cpus_memory_domains(const cpu_set_t *within);

/* Whether no other job on the host has the CPU. They then avoid it while this process lives. */
bool cpus_claim(int cpu);
