/* What libtutti_heap_blocks.so, which watches malloc under --check, tells the library. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define HEAP_BLOCKS_LIBRARY "libtutti_heap_blocks.so"

struct heap_block {
    uintptr_t start;
    size_t bytes; /* as the program asked */
};

/* The live block that holds the address, or all zeros. */
typedef struct heap_block heap_block_finder(uintptr_t address);
heap_block_finder tutti_private_heap_block;
