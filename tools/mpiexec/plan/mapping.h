/* Which host each rank goes to. */
#pragma once

#include "mpiexec/plan/hosts.h"

enum { TURN_AS_LISTED = 0, TURN_WHOLE_HOST = INT32_MAX };

struct mapping {
    int turn;          /* how many ranks a host takes before it is the next one's turn */
    int per_host;      /* if not 0, replaces every host's slots */
    int most_per_host; /* if not 0, limits them */
};

/* A host for each slot, in the order in which ranks take them. Further ranks start over. */
struct slots {
    const struct host **hosts; /* the caller frees the array, which points into the list */
    int count;
};

struct slots mapping_order_slots(const struct hosts *hosts, struct mapping mapping);

/* Leaves each host its number of ranks, but numbers them in turns of this length. */
void mapping_renumber(struct slots ranks, int turn);
