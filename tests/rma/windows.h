/* Windows on every kind of memory, behind one interface. */
#pragma once

#include "support/check.h"

enum kind {
    ALLOCATED,
    ALLOCATED_COARSE, /* with a large mpi_accumulate_granularity */
    SHARED,           /* the same as ALLOCATED if the ranks are on several hosts */
    ON_ALLOC_MEM,
    ON_MALLOC,
    ON_BOTH, /* MPI_Alloc_mem on even ranks */
    DYNAMIC,
    KIND_COUNT,
};

/* Zeroed, with a displacement unit of 1. */
struct window {
    MPI_Win win;
    enum kind kind;
    char *memory;
    MPI_Aint *starts; /* each rank's displacement of `memory` */
};

struct window window_open(enum kind kind, MPI_Aint bytes);
void window_close(struct window *window);

bool is_one_host(void);
