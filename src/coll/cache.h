/* A bounded number of short schedules, which all communicators share. */
#pragma once

#include "coll/plan.h"

/* Like plan_build. `hierarchy_serial` names the plan's hierarchy for good, or is 0 if it has none.
 */
int cache_build(const struct plan *plan, uint64_t hierarchy_serial, struct schedule **schedule);
void cache_clear(void);
