/* The kernels of the predefined operations. */
#pragma once

#include "base/cpu.h"
#include "data/reduction.h"

typedef reduction_kernel *const kernel_table[FORMAT_COUNT][OP_CODE_COUNT];

/* Indexed by enum vector_level. An entry is NULL where the operation is not defined. */
extern kernel_table *const kernel_tables[];

/* MPI_MINLOC and MPI_MAXLOC. */
reduction_kernel locate_extremes;
