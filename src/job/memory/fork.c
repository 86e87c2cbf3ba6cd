#include "job/memory/fork.h"

#include "base/lock.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct list watched = {&watched, &watched}; /* under the table lock */

struct shared_heap *malloc_hooks;

/* Both processes would return from fork on the same pages. */
static void refuse_own_stack(const struct mapping *pages) {
    if ((uintptr_t)__builtin_frame_address(0) - (uintptr_t)pages->start >= (uintptr_t)pages->bytes)
        return;
    dprintf(STDERR_FILENO, "tutti: cannot fork on a stack that is in shared memory; run without "
                           "--shared-heap, or take the stack from mmap\n");
    abort();
}

/* The parent may write as soon as it has forked, so it makes the copies beforehand. */
static void before_fork(void) {
    tables_lock();
    LIST_FOR_EACH (link, &watched) {
        struct heritable *heritable = CONTAINER_OF(link, struct heritable, link);
        refuse_own_stack(&heritable->pages);
        if (heritable->inheritance == INHERIT_COPY)
            heritable->copy = region_copy(&heritable->pages);
        else
            heritable->holder = region_hold(&heritable->pages);
    }
}

static void in_parent(void) {
    LIST_FOR_EACH (link, &watched) {
        struct heritable *heritable = CONTAINER_OF(link, struct heritable, link);
        if (heritable->copy) munmap(heritable->copy, (size_t)heritable->pages.bytes);
        if (heritable->holder >= 0) close(heritable->holder);
    }
    tables_unlock();
}

/* A handler cannot make fork fail. A child that runs another program needs no copy, and any other
 * had better crash than read or write its parent's data. */
static void adopt_copy(const struct heritable *heritable) {
    char *start = heritable->pages.start;
    size_t bytes = (size_t)heritable->pages.bytes;
    int flags = MREMAP_MAYMOVE | MREMAP_FIXED;
    if (heritable->copy && mremap(heritable->copy, bytes, bytes, flags, start) == start) return;
    mprotect(start, bytes, PROT_NONE);
    dprintf(STDERR_FILENO, "tutti: out of memory for a forked child's copy of %zu bytes at %p\n",
            bytes, (void *)start);
}

static void in_child(void) {
    /* What a child took from the job's memory would be lost when it ends. */
    if (malloc_hooks) malloc_hooks->allocate = NULL;
    LIST_FOR_EACH (link, &watched) {
        struct heritable *heritable = CONTAINER_OF(link, struct heritable, link);
        if (heritable->inheritance == INHERIT_COPY) adopt_copy(heritable);
        list_remove(link);
    }
    tables_unlock();
}

static void register_handlers(void) {
    static const struct fork_handlers handlers = {before_fork, in_parent, in_child};
    malloc_hooks = dlsym(RTLD_DEFAULT, "tutti_private_shared_heap");
    if (!malloc_hooks) return (void)pthread_atfork(before_fork, in_parent, in_child);
    malloc_hooks->fork_handlers = &handlers;
    pthread_atfork(NULL, NULL, NULL);
}

void fork_register_handlers(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_handlers);
}

void fork_watch(struct heritable *heritable, struct mapping mapping, enum inheritance inheritance) {
    fork_register_handlers();
    *heritable = (struct heritable){
        .pages = region_pages(&mapping), .inheritance = inheritance, .holder = -1};
    tables_lock();
    list_append(&watched, &heritable->link);
    tables_unlock();
}

void fork_unwatch(struct heritable *heritable) {
    tables_lock();
    if (fork_is_watched(heritable)) list_remove(&heritable->link);
    tables_unlock();
}
