/* Gatherv, scatterv, alltoallv and alltoallw, in which no member knows all the blocks' sizes. */
#pragma once

#include "coll/node/team.h"

/* A reader adds up the parts before its own, and parts shrink as teams grow. */
enum { VARYING_LARGEST_TEAM = 32 };

/* Like flat_advance, but leaves the last step open. */
bool varying_advance(struct team *team, struct team_run *run);
