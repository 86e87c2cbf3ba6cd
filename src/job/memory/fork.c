#include "job/memory/fork.h"

#include "base/lock.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static struct list watched = {&watched, &watched}; /* under the table lock */

/* The parent may write as soon as it has forked, so it makes the copies beforehand. */
static void before_fork(void) {
    tables_lock();
    LIST_FOR_EACH (link, &watched) {
        struct heritable *heritable = CONTAINER_OF(link, struct heritable, link);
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
    LIST_FOR_EACH (link, &watched) {
        struct heritable *heritable = CONTAINER_OF(link, struct heritable, link);
        if (heritable->inheritance == INHERIT_COPY) adopt_copy(heritable);
        list_remove(link);
    }
    tables_unlock();
}

static void register_handlers(void) { pthread_atfork(before_fork, in_parent, in_child); }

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
