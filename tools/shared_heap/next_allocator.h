/* For a preloaded library that stands in for malloc: NEXT(malloc) and its like are those of the
 * allocator that the program would have had. */
#pragma once

#include "base/basics.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>

#define ALLOCATOR(F)                                                                               \
    F(malloc)                                                                                      \
    F(calloc)                                                                                      \
    F(realloc) F(free) F(memalign) F(aligned_alloc) F(posix_memalign) F(malloc_usable_size)
#define DECLARE(name) typeof(name) *_Atomic next_##name;
#define FIND(name) allocator.next_##name = dlsym(RTLD_NEXT, #name);
#define NEXT(name) (find_allocator(), atomic_load(&allocator.next_##name))

static struct {
    ALLOCATOR(DECLARE)
    _Atomic bool is_found;
} allocator;

static __attribute__((tls_model("initial-exec"))) _Thread_local volatile bool is_searching;

/* All at the first call, which comes before any error of the loader's. Later, dlsym would free that
 * error's text, by a function that it has yet to find. */
static inline void find_allocator(void) {
    if (likely(allocator.is_found)) return;
    is_searching = true;
    ALLOCATOR(FIND)
    is_searching = false;
    allocator.is_found = true;
}
