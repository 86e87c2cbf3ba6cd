/* MPI_Alloc_mem. Larger blocks are shared memory, so that windows made on them can be mapped. */
#pragma once

#include "core/info.h"

int memory_read_alignment(const struct info *hints, int64_t *alignment);
int memory_allocate(int64_t bytes, const struct info *hints, void **memory);
int memory_free(void *memory);
