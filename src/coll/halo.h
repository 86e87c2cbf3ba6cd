/* A quicker way through a blocking neighbourhood collective of short blocks. It sends just the
 * messages that the schedule would, so each rank decides for itself. */
#pragma once

#include "coll/plan.h"

/* A plan's run function, and whether the communicator may have it. */
bool halo_suits(const struct comm *comm);
int halo_run(const struct plan *plan, struct comm *comm, const struct coll_call *call,
             int64_t bytes);
