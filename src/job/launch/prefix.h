/* The commands that were installed with this library. */
#pragma once

#include <limits.h>
#include <stdbool.h>

bool prefix_find_mpiexec(char path[PATH_MAX]);
