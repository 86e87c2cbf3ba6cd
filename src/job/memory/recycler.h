/* The host's bounded supply of blocks that come and go with communicators and windows. One that has
 * been given back keeps its pages for the next of that size, and its users keep it mapped, since
 * touching fresh pages costs more than many small collectives. */
#pragma once

#include "job/memory/region.h"

/* The offset of a block whose first `cleared` bytes are zeros, or 0 if the supply is used up. */
int64_t recycler_take(int64_t bytes, int64_t cleared);
void recycler_give_back(int64_t offset, int64_t bytes);

/* NULL if it cannot. */
void *recycler_map(int64_t offset, int64_t bytes);
void recycler_unmap(struct mapping mapping);
