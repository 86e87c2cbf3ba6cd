/* MPI_Alloc_mem. Larger blocks are shared memory, so that windows made on them can be mapped. */
#pragma once

#include "core/info.h"

int memory_read_alignment(const struct info *hints, int64_t *alignment);
int memory_allocate(int64_t bytes, const struct info *hints, void **memory);
int memory_free(void *memory);

/* The bytes' offset for region_map, or 0 unless they lie within one shared block. */
int64_t memory_find_shared(const void *start, int64_t bytes);
