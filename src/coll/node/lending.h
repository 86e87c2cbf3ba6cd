/* A member whose long buffer is in node memory posts its place instead of a copy. */
#pragma once

#include "coll/node/team.h"

/* Less is in its writer's L2 cache, which would have to take it back. */
enum { LENDING_MINIMUM = MIB };

/* Sets the run's `lent` if it will. With `split`, the side has a block for each member. */
void lending_consider(struct team *team, struct team_run *run, const struct blocks *side,
                      bool split);

/* Posts the rest of a buffer of `bytes`, whose readers' parts lie `stride` apart. False while the
 * post is in use. */
bool lending_post(struct team *team, struct team_run *run, int64_t bytes, int64_t stride);

/* After the last step. Returns whether all have read what this member has lent. */
bool lending_reclaim(struct team *team, struct team_run *run);

/* Ends any call of at least the minimum. A lender that has failed cannot wait for its readers, so
 * this makes them fail too. */
void lending_end(struct team *team, struct team_run *run);
