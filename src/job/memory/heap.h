/* Memory for the program's data that the host's other ranks can map. Blocks are cut from segments,
 * each of which is a region, so most take no system call. A forked child gets a snapshot. */
#pragma once

#include "job/memory/region.h"

/* Whole pages, with any contents. NULL if there is no shared memory to be had. */
void *heap_allocate(int64_t bytes, int64_t alignment);

/* The block that holds the address, or all zeros. In a forked child its offset is 0, since it is no
 * longer shared. */
struct mapping heap_find(const void *address);

void heap_free(void *start);

/* Lists other shared memory of the program's, such as a window's, for heap_offset_of. */
void heap_list(const struct mapping *mapping);
void heap_unlist(const struct mapping *mapping);

/* The bytes' offset in node memory, or 0 unless they lie within one block or listed mapping. */
int64_t heap_offset_of(const void *start, int64_t bytes);

/* If libtutti_shared_heap.so is loaded, malloc takes its large blocks from here from now on. */
void heap_serve_malloc(void);
