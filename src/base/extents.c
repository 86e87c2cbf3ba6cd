#include "base/extents.h"

#include <string.h>

static void remove_at(struct extents *extents, struct extent *at) {
    memmove(at, at + 1, (size_t)(extents->free + --extents->count - at) * sizeof *at);
}

int64_t extents_take(struct extents *extents, int64_t bytes) {
    for (struct extent *at = extents->free; at < extents->free + extents->count; at++) {
        if (at->bytes < bytes) continue;
        int64_t offset = at->offset;
        *at = (struct extent){offset + bytes, at->bytes - bytes};
        if (at->bytes == 0) remove_at(extents, at);
        return offset;
    }
    return -1;
}

void extents_give(struct extents *extents, struct extent extent) {
    struct extent *next = extents->free, *end = next + extents->count;
    while (next < end && next->offset < extent.offset) next++;
    bool meets_previous = next > extents->free && next[-1].offset + next[-1].bytes == extent.offset;
    bool meets_next = next < end && extent.offset + extent.bytes == next->offset;
    if (meets_previous) {
        next[-1].bytes += extent.bytes + (meets_next ? next->bytes : 0);
        if (meets_next) remove_at(extents, next);
    } else if (meets_next) {
        *next = (struct extent){extent.offset, extent.bytes + next->bytes};
    } else if (extents->count < EXTENT_LIMIT) {
        memmove(next + 1, next, (size_t)(end - next) * sizeof *next);
        *next = extent;
        extents->count++;
    }
}
