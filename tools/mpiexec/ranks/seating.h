/* Applies a job's placement to a host's ranks. */
#pragma once

#include "mpiexec/ranks/launch.h"

/* Fills in the launch's seats, or records why it cannot. */
bool seating_choose(struct launch *launch);

/* For --dry-run: draws every rank's seat as if all hosts were like this one. Returns an exit code.
 */
int seating_rehearse(const struct plan *plan, const struct host **host_of);
