/* A bounded number of short schedules, which all communicators share. */
#pragma once

#include "coll/specification.h"

/* Like spec_build. `hierarchy_serial` names the spec's hierarchy for good, or is 0 if it has none.
 */
int cache_build(const struct schedule_spec *spec, uint64_t hierarchy_serial,
                struct schedule **schedule);
void cache_clear(void);
