#pragma once

#include "job/machine/hardware.h"

/* Where mpiexec would bind these ranks of a job on this machine. The caller frees the result. */
struct place *places_find(int job_size, const int *ranks, int count);
