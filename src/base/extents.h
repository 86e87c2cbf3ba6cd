/* The free parts of a range of offsets: first fit, and neighbours merge. It holds no pointers, so
 * it may lie in shared memory. Its user locks it. */
#pragma once

#include "base/basics.h"

struct extent {
    int64_t offset, bytes;
};

enum { EXTENT_LIMIT = 1024 };

struct extents {
    int count;
    struct extent free[EXTENT_LIMIT]; /* by offset, and never adjacent */
};

/* The lowest offset that has so many bytes, or -1. */
int64_t extents_take(struct extents *extents, int64_t bytes);

/* An extent that would be one too many is lost. */
void extents_give(struct extents *extents, struct extent extent);
