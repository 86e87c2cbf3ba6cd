/* Which host each rank goes to. */
#pragma once

#include "mpiexec/plan/hosts.h"

struct mapping {
    bool by_node; /* one rank to each host in turn, rather than a host's slots at once */
    int per_host; /* if not 0, replaces every host's slots */
};

/* A host's name for each slot, in the order in which ranks take them. Further ranks start over. */
struct slots {
    const char **hosts; /* the caller frees the array; the names are those in the list */
    int count;
};

struct slots mapping_order_slots(const struct hosts *hosts, struct mapping mapping);
