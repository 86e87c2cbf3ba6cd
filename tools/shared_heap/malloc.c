/* Preloaded by `mpiexec --shared-heap`: takes large blocks from memory that the host's other ranks
 * can map, and passes all else on to the allocator that the program would have had. */
#include "base/shared_heap.h"
#include "next_allocator.h"

#include <string.h>

enum { LEAST_SHARED_BYTES = 128 * KIB, SMALLEST_PAGE = 4 * KIB };

struct shared_heap tutti_private_shared_heap;
static struct shared_heap *const heap = &tutti_private_shared_heap;

static void *take_shared(size_t bytes, size_t alignment, bool is_zeroed) {
    bool suits = bytes >= LEAST_SHARED_BYTES && alignment && !(alignment & (alignment - 1));
    return suits && heap->allocate ? heap->allocate(bytes, alignment, is_zeroed) : NULL;
}

static size_t shared_size(void *block) {
    return block && (uintptr_t)block % SMALLEST_PAGE == 0 && heap->size_of ? heap->size_of(block)
                                                                           : 0;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
void *malloc(size_t bytes) { return take_shared(bytes, 1, false) ?: NEXT(malloc)(bytes); }

/* Before glibc 2.34, dlsym calls this, but can do without. */
void *calloc(size_t count, size_t size) {
    size_t bytes;
    void *block = __builtin_mul_overflow(count, size, &bytes) ? NULL : take_shared(bytes, 1, true);
    return block || is_searching ? block : NEXT(calloc)(count, size);
}

void *memalign(size_t alignment, size_t bytes) {
    return take_shared(bytes, alignment, false) ?: NEXT(memalign)(alignment, bytes);
}

void *aligned_alloc(size_t alignment, size_t bytes) {
    return take_shared(bytes, alignment, false) ?: NEXT(aligned_alloc)(alignment, bytes);
}

int posix_memalign(void **result, size_t alignment, size_t bytes) {
    void *block = alignment >= sizeof(void *) ? take_shared(bytes, alignment, false) : NULL;
    if (!block) return NEXT(posix_memalign)(result, alignment, bytes);
    *result = block;
    return 0;
}

void free(void *block) {
    if (shared_size(block))
        heap->release(block);
    else if (block)
        NEXT(free)(block);
}

size_t malloc_usable_size(void *block) {
    return shared_size(block) ?: NEXT(malloc_usable_size)(block);
}

/* A block that grows gets room to spare, or growing by steps would copy it each time. Pages cost
 * nothing until they are touched. */
void *realloc(void *block, size_t bytes) {
    size_t shared = shared_size(block);
    if (bytes <= shared && bytes > shared / 2) return block;
    size_t old =
        shared || !block || bytes < LEAST_SHARED_BYTES ? shared : NEXT(malloc_usable_size)(block);
    void *moved =
        take_shared(bytes > old && bytes < old + old / 2 ? old + old / 2 : bytes, 1, false);
    if (!moved && !shared) return NEXT(realloc)(block, bytes);
    if (!moved && bytes && !(moved = NEXT(malloc)(bytes))) return NULL;
    if (moved && block) memcpy(moved, block, bytes < old ? bytes : old);
    free(block);
    return moved;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

typedef int fork_registrar(fork_handler *before, fork_handler *in_parent, fork_handler *in_child,
                           void *library);

/* The library may arrive during a fork. */
static _Thread_local const struct fork_handlers *running;

static void before_fork(void) {
    if ((running = heap->fork_handlers)) running->before();
}
static void in_parent(void) {
    if (running) running->in_parent();
}
static void in_child(void) {
    if (running) running->in_child();
}

/* What pthread_atfork calls. An allocator's handlers must be the innermost, since the others may
 * allocate, and write to their blocks. */
fork_registrar __register_atfork; /* NOLINT(*-reserved-identifier,cert-dcl*) */
int __register_atfork(fork_handler *before, fork_handler *parent, fork_handler *child,
                      void *library) {
    static atomic_flag is_registered;
    fork_registrar *next = dlsym(RTLD_NEXT, "__register_atfork");
    if (!atomic_flag_test_and_set(&is_registered)) next(before_fork, in_parent, in_child, NULL);
    return next(before, parent, child, library);
}
