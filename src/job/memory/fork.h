/* What a forked child gets of the shared memory that the program has been given. The kernel would
 * let it share the pages, and they turn to zeros once the parent frees them. system, posix_spawn
 * and vfork run no handlers, and so cost nothing. */
#pragma once

#include "base/list.h"
#include "base/shared_heap.h"
#include "job/memory/region.h"

enum inheritance {
    INHERIT_COPY,   /* a snapshot, as of malloc's memory */
    INHERIT_SHARED, /* the same pages, which then outlast the parent's use of them */
};

struct heritable {
    struct list link;
    struct mapping pages;
    enum inheritance inheritance;
    char *copy; /* during a fork */
    int holder; /* likewise */
};

/* Registering waits for a fork in progress, which takes the table lock. So a caller that will hold
 * that lock in fork_watch calls this first. */
void fork_register_handlers(void);

/* From then on: NULL unless libtutti_shared_heap.so is loaded, which then runs the handlers. */
extern struct shared_heap *malloc_hooks;

void fork_watch(struct heritable *heritable, struct mapping mapping, enum inheritance inheritance);

/* Does nothing to one that is all zeros. */
void fork_unwatch(struct heritable *heritable);

/* False in a child, where the memory is no longer this process's to discard. */
static inline bool fork_is_watched(const struct heritable *heritable) {
    return heritable->link.next && !list_is_empty(&heritable->link);
}
