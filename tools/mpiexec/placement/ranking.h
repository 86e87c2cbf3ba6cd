/* Which of a host's ranks gets which seat. */
#pragma once

#include "mpiexec/placement/policy.h"
#include "mpiexec/placement/seat.h"

/* Reorders the seats, each of which has its first CPU. `level` is for RANKING_CYCLE. */
void ranking_apply(enum ranking ranking, enum level level, struct seat *seats, int count);
