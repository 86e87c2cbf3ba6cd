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

/* Gives a whole range's pages back to the system. */
void region_discard(const struct mapping *mapping);
