/* Where mpiexec's hosts come from, and how its programs share them. Errors end mpiexec. */
#pragma once

#include "mpiexec/plan/mapping.h"
#include "mpiexec/plan/plan.h"

struct allocation {
    struct hosts hosts;      /* for the whole job */
    struct hosts *app_hosts; /* for each app */
    struct mapping mapping;
};

void allocation_add_list(struct hosts *hosts, const char *option, const char *list);
void allocation_add_file(struct hosts *hosts, const char *path);

/* Settles the plan's numbers of ranks. Returns each rank's host, or NULL if all are this one. */
const char **allocation_assign(struct allocation *allocation, struct plan *plan);
