/* What the command line says about a host's ranks. They are mapped to parts of the machine, then
 * numbered, and bound. A policy of zeros is the default placement. */
#pragma once

#include "job/machine/hardware.h"

/* So many consecutive parts of one level. A count of 0 means that none were named. */
struct part_run {
    enum level level;
    int count;
};

enum ranking {
    RANKING_DEFAULT,
    RANKING_AS_MAPPED,
    RANKING_FILL,  /* in the order of the machine */
    RANKING_CYCLE, /* one rank from each part of `rank_level` in turn */
};

enum overload { OVERLOAD_DEFAULT, OVERLOAD_ALLOWED, OVERLOAD_FORBIDDEN };

enum list_use {
    LIST_UNUSED,
    LIST_CONFINES,  /* the job to these cores */
    LIST_ORDERED,   /* a core for each rank */
    LIST_OF_KERNEL, /* such as 0+2,1: the kernel's CPUs for each rank; if empty, one each */
};

struct policy {
    struct part_run map, bind; /* a map of LEVEL_HOST leaves the choice to the binding */
    int per_part;              /* ranks, if the map is a pattern (ppr) */
    int part_count;            /* from which mpiexec has counted the pattern's ranks */
    int cpus_per_rank;         /* PE, or 0 */
    bool counts_threads;       /* a CPU is a hardware thread, not a core */
    bool binds_nothing, binds_if_supported;
    enum overload overload;
    enum ranking ranking;
    enum level rank_level;
    enum list_use list_use;
    const char *list; /* as in cpu_list.h, but for LIST_OF_KERNEL */
};

static inline enum level policy_cpu_level(const struct policy *policy) {
    return policy->counts_threads ? LEVEL_THREAD : LEVEL_CORE;
}
