#pragma once

#include <sched.h>
#include <stdbool.h>

/* Where a rank runs. */
struct seat {
    int first_cpu; /* where it starts, or -1 */
    bool is_bound;
    cpu_set_t cpus; /* where it must stay, if it is bound */
};
