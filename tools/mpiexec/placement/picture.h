#pragma once

#include "mpiexec/placement/seat.h"

/* A new line of text, such as "rank 1 on a: [..##|....][....|....] bound to CPUs 2-3". */
char *picture_of_seat(int rank, const char *host, const struct seat *seat);
