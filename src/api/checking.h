/* How an entry point that has a checked variant begins. See check/check.h. */
#pragma once

#include "api/timing.h"
#include "check/check.h"

/* Returns whether to call the variant, and otherwise checks that MPI runs. */
static ALWAYS_INLINE bool call_needs_variant(int *error) {
    enum phase phase = atomic_load_explicit(&lifecycle_phase, memory_order_relaxed);
    if (likely(phase == PHASE_RUNNING)) return false;
    return settings.check || call_needs_timing(error);
}

/* With no tail call: reports find a call's name by the entry point's frame. */
#define RETURN_FROM(call)                                                                          \
    do {                                                                                           \
        int result = call;                                                                         \
        __asm__ volatile("");                                                                      \
        return result;                                                                             \
    } while (0)
