/* A library that cannot see mpiexec runs each rank as a job of one, and says nothing. From outside
 * that looks like a program without MPI, so only what was run can tell them apart. */
#pragma once

#include "mpiexec/plan/plan.h"

/* For a program none of whose ranks has joined: warns if it is likely to have wanted to. */
void isolation_warn(const char *path, struct words arguments, bool is_redirected, int rank_count);
