/* Where mpiexec's hosts come from, and how its programs share them. Errors end mpiexec. */
#pragma once

#include "mpiexec/plan/mapping.h"
#include "mpiexec/plan/plan.h"
#include "mpiexec/plan/rank_file.h"

enum { TURN_OF_PARTS = -1 }; /* a rank for each part of the host that the policy names */

struct allocation {
    struct hosts hosts;       /* for the whole job */
    struct hosts **app_hosts; /* for each app */
    struct mapping mapping;
    int ranking_turn; /* as in a mapping */
    struct rank_file rank_file;
    bool skips_this_host, keeps_to_slots;
};

void allocation_add_list(struct hosts *hosts, const char *option, const char *list);
void allocation_add_file(struct hosts *hosts, const char *path);
void allocation_read_rank_file(struct allocation *allocation, const char *path);

/* Settles the plan's numbers of ranks. Returns each rank's host, or NULL if all are this one. */
const struct host **allocation_assign(struct allocation *allocation, struct plan *plan);
