/* One process's part of a profile, in the JSON that docs/profiling.md describes. */
#pragma once

#include "mpiexec/profile/summary.h"

/* A new string. */
char *profile_text_of(const struct profile_record *record, const struct profile_origin *origin,
                      const struct summary *summary);
