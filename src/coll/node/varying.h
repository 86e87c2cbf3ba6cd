/* Gatherv, scatterv, alltoallv and alltoallw, in which no member knows all the blocks' sizes. */
#pragma once

#include "coll/node/team.h"

/* A post must have room for an entry and some data for each reader. */
enum { VARYING_LARGEST_TEAM = 1024 };

/* What a member remembers of another during a call. */
struct varying_peer {
    int64_t bytes_to;    /* of the block for it */
    int64_t rounds_from; /* that the block from it takes */
};

/* Like flat_advance, but leaves the last step open. */
bool varying_advance(struct team *team, struct team_run *run);
