/* A long reduce or allreduce on more than two members. */
#pragma once

#include "coll/node/team.h"

/* As flat_advance. */
bool sliced_advance(struct team *team, struct team_run *run);
