/* What lets one plain loop become a kernel for each vector level. */
#pragma once

#include "base/cpu.h"

/* For a typedef through which any bytes, at any address, may be read and written. */
#define UNALIGNED __attribute__((aligned(1), may_alias))

/* Before a loop whose iterations are independent. It needs -fopenmp-simd, but no library. */
#define VECTORISED _Pragma("omp simd")
