/* Collectives over a hierarchy. The chosen algorithm runs at the top: between the hosts' leaders,
 * or in the highest group if there is only one host. The groups below use their teams, or
 * k-nomial trees of messages if they have none. */
#pragma once

#include "coll/algorithms/algorithms.h"
#include "coll/hierarchy/hierarchy.h"

struct composition {
    const struct hierarchy *hierarchy;
    const struct algorithm *algorithm;
    int leaders; /* how many ranks of each host share its traffic with the others */
    bool has_teams;
};

/* Which hierarchies a collective can use. */
enum reach {
    REACH_NONE,
    REACH_HOSTS,  /* only one group per host */
    REACH_LEVELS, /* any */
};

enum reach compose_reach(enum coll_kind kind, const struct algorithm *algorithm);

/* Several leaders need one group per host. */
bool compose_takes_leaders(enum coll_kind kind);

/* `problem` is over all ranks. */
void compose(struct schedule *schedule, const struct problem *problem,
             const struct composition *composition);
