/* Copying many short blocks. No kernel writes between blocks, or reads outside their span. */
#pragma once

#include "base/basics.h"

/* `count` blocks of `block` bytes; each side has its own distance from one block to the next. */
struct strided {
    char *to;
    const char *from;
    int64_t to_stride, from_stride, count, block;
};

/* There is at least one block, of at least one byte. */
void strided_copy(const struct strided *copy);
