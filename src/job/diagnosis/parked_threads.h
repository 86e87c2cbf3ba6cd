/* The program's threads that only another of its threads can wake, such as the idle workers of
 * OpenMP or of NumPy's BLAS. They cannot end a deadlock. */
#pragma once

#include "base/basics.h"

struct parked_threads {
    int count;
    uint64_t switches; /* their context switches, which rise if any has run */
};

struct parked_threads parked_threads_find(void);
