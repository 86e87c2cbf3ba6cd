/* The default placement, of ranks that no option maps or binds. */
#pragma once

#include "mpiexec/placement/seat.h"

enum threading {
    THREADS_UNKNOWN,
    THREADS_COUNTED, /* OMP_NUM_THREADS */
    THREADS_PINNED,  /* OMP_PLACES or OMP_PROC_BIND */
};

/* What this process's environment says. */
enum threading spread_threading(void);

void spread_ranks(struct seat *seats, int count, const cpu_set_t *usable, enum threading threading);
