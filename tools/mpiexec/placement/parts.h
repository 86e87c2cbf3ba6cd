/* The parts of the machine that ranks can be mapped and bound to, from hwloc. */
#pragma once

#include "job/machine/hardware.h"

#include <sched.h>

struct parts {
    cpu_set_t *sets; /* none is empty, and neighbours in the machine are adjacent */
    int count;
};

/* What each part of the level has of the CPUs `within`. The caller frees `sets`. There are none if
 * hwloc, or this kind of part, is missing. */
struct parts parts_find(enum level level, const cpu_set_t *within);

int parts_count(enum level level, const cpu_set_t *within);

/* The first part that has the CPU, or else their number. */
int parts_index_of(struct parts parts, int cpu);

/* The CPUs of `count` parts from `first` on, going round at the end. */
cpu_set_t parts_join(struct parts parts, int first, int count);

/* Such as "NUMA node". */
const char *parts_noun(enum level level);

static inline bool cpus_overlap(const cpu_set_t *one, const cpu_set_t *other) {
    cpu_set_t both;
    CPU_AND(&both, one, other);
    return CPU_COUNT(&both);
}

/* The set must not be empty. */
static inline int cpus_first(const cpu_set_t *set) {
    int cpu = 0;
    while (!CPU_ISSET(cpu, set)) cpu++;
    return cpu;
}
