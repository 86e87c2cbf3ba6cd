/* Shared memory that comes and goes: further ranges of the node memory's file, which any rank of
 * the host can map once it knows the offset. Offsets are never reused. */
#pragma once

#include "base/basics.h"

struct mapping {
    char *start; /* NULL if nothing is mapped */
    int64_t offset, bytes;
};

/* Whether the machine has that much memory at all. Pages are taken only when touched, so a larger
 * region would end the job later and not fail now. */
bool region_could_fit(int64_t bytes);

/* A new range of zeros. */
int region_reserve(int64_t bytes, int64_t *offset);

/* Maps any part of a range. If it begins on a page, `start` has the alignment, a power of two. */
int region_map(int64_t offset, int64_t bytes, int64_t alignment, struct mapping *mapping);
void region_unmap(const struct mapping *mapping);

/* The whole pages that it lies in. */
struct mapping region_pages(const struct mapping *mapping);

/* A private copy of whole pages, for munmap; NULL if memory is short. */
char *region_copy(const struct mapping *pages);

/* A descriptor that keeps a range from being discarded while any process has it open, or -1. */
int region_hold(const struct mapping *mapping);

/* Gives a whole range's pages back to the system, unless they are held. */
void region_discard(const struct mapping *mapping);
