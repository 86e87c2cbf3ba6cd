/* What libtutti_shared_heap.so, which stands in for malloc, needs of the library. It exports one of
 * these, and the library fills it in once there is a job. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SHARED_HEAP_LIBRARY "libtutti_shared_heap.so"

typedef void fork_handler(void);

struct fork_handlers {
    fork_handler *before, *in_parent, *in_child;
};

struct shared_heap {
    /* Gives whole pages, or NULL. A forked child has no such function. */
    void *(*_Atomic allocate)(size_t bytes, size_t alignment, bool is_zeroed);
    size_t (*_Atomic size_of)(void *block); /* 0 unless it is such a block */
    void (*release)(void *block);
    const struct fork_handlers *_Atomic fork_handlers; /* run from the first pthread_atfork on */
};

extern struct shared_heap tutti_private_shared_heap;
