/* How an entry point that has a timed variant begins. See tool/profile/profile.h. */
#pragma once

#include "api/lifecycle.h"
#include "base/error.h"
#include "tool/profile/profile.h"

/* Returns whether to call the variant, and otherwise checks that MPI runs. */
static ALWAYS_INLINE bool call_needs_timing(int *error) {
    enum phase phase = atomic_load_explicit(&lifecycle_phase, memory_order_relaxed);
    if (likely(phase == PHASE_RUNNING)) return false;
    if (phase == PHASE_PROFILED && !profile_is_timing) return true;
    profile_is_timing = false;
    if (phase < PHASE_CHECKED) *error = error_known_nonzero(lifecycle_refuse());
    return false;
}
