/* Where each rank runs. */
#pragma once

#include "base/basics.h"

#include <sched.h>

struct placement {
    int first_cpu;          /* where the rank starts, or -1 */
    const cpu_set_t *bound; /* where it must stay, or NULL */
};

/* Chooses for the job in `options`. Other jobs avoid the chosen CPUs while this process lives. */
void placement_choose(void);

struct placement placement_of(int rank);
