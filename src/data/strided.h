/* Copying many short blocks. No kernel writes between blocks, or reads outside their span. */
#pragma once

#include "base/basics.h"

#include <string.h>

/* `count` blocks of `block` bytes; each side has its own distance from one block to the next. */
struct strided {
    char *to;
    const char *from;
    int64_t to_stride, from_stride, count, block;
};

/* There is at least one block, of at least one byte. */
void strided_copy(const struct strided *copy);

/* Copies from `width` to twice `width` bytes, as two moves that may overlap. */
static ALWAYS_INLINE void copy_ends(char *to, const char *from, int64_t bytes, int width) {
    memcpy(to, from, width);
    memcpy(to + bytes - width, from + bytes - width, width);
}

/* For at least one byte. A call to memcpy would cost more than a short run's copy. */
static ALWAYS_INLINE void copy_run(char *to, const char *from, int64_t bytes) {
    if (bytes > 32)
        memcpy(to, from, bytes);
    else if (bytes > 16)
        copy_ends(to, from, bytes, 16);
    else if (bytes >= 8)
        copy_ends(to, from, bytes, 8);
    else if (bytes >= 4)
        copy_ends(to, from, bytes, 4);
    else if (bytes >= 2)
        copy_ends(to, from, bytes, 2);
    else
        *to = *from;
}
