/* Preloaded by `mpiexec --check`: notes where each block of malloc's begins and how large it is.
 *
 * Each 16 bytes of the address space have a word for the size of a block that begins there, and
 * each page one for how far back the block that reaches into it began. No word has two writers at a
 * time, so there are no locks. A page's word may be stale, and counts only if that block is live.
 */
#include "base/heap_blocks.h"
#include "shared_heap/next_allocator.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum { GRAIN = 16, PAGE = 4 * KIB, REGION_BITS = 26, ADDRESS_BITS = 48 };
enum { REGION = 1 << REGION_BITS };

static struct region {
    _Atomic uint32_t sizes[REGION / GRAIN];
    _Atomic uint32_t distances[REGION / PAGE];
} * _Atomic regions[(uint64_t)1 << (ADDRESS_BITS - REGION_BITS)];

#define LOAD(word) atomic_load_explicit(&(word), memory_order_relaxed)
#define STORE(word, value) atomic_store_explicit(&(word), value, memory_order_relaxed)

static struct region *region_of(uintptr_t address) {
    return address >> ADDRESS_BITS ? NULL : regions[address / REGION];
}

static struct region *make_region_of(uintptr_t address) {
    struct region *known = region_of(address);
    if (likely(known) || address >> ADDRESS_BITS) return known;
    int cause = errno;
    struct region *made = mmap(NULL, sizeof *made, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (made != MAP_FAILED) madvise(made, sizeof *made, MADV_NOHUGEPAGE);
    if (made != MAP_FAILED &&
        !atomic_compare_exchange_strong(&regions[address / REGION], &known, made))
        munmap(made, sizeof *made);
    errno = cause;
    return region_of(address);
}

static uint32_t size_at(uintptr_t start) {
    struct region *region = region_of(start);
    return region && start % GRAIN == 0 ? LOAD(region->sizes[start % REGION / GRAIN]) : 0;
}

static void forget(const void *block) {
    uintptr_t start = (uintptr_t)block;
    if (size_at(start)) STORE(region_of(start)->sizes[start % REGION / GRAIN], 0);
}

/* NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*) */
__attribute__((weak)) void __lsan_ignore_object(const void *block);

/* The leak sanitizer excuses the loader's blocks, but no longer sees who asks for them. */
static ALWAYS_INLINE void *excuse_if_loaders(void *block) {
    enum { LOADER_BYTES = 256 * KIB };
    if (__lsan_ignore_object && block &&
        (uintptr_t)__builtin_return_address(0) - getauxval(AT_BASE) < LOADER_BYTES)
        __lsan_ignore_object(block);
    return block;
}

static void *note(void *block, size_t bytes) {
    uintptr_t start = (uintptr_t)block;
    struct region *region = block && start % GRAIN == 0 ? make_region_of(start) : NULL;
    if (!region) return block;
    if (bytes > UINT32_MAX) bytes = 0;
    STORE(region->sizes[start % REGION / GRAIN], (uint32_t)bytes);
    for (uintptr_t page = start / PAGE * PAGE + PAGE; page < start + bytes; page += PAGE)
        if ((region = make_region_of(page)))
            STORE(region->distances[page % REGION / PAGE], (uint32_t)(page - start));
    return block;
}

struct heap_block tutti_private_heap_block(uintptr_t address) {
    struct region *region = region_of(address);
    if (!region) return (struct heap_block){0};
    uintptr_t start = address / GRAIN * GRAIN;
    while (start % PAGE && !LOAD(region->sizes[start % REGION / GRAIN])) start -= GRAIN;
    if (!size_at(start)) start -= LOAD(region->distances[start % REGION / PAGE]);
    struct heap_block block = {start, size_at(start)};
    return address - start < block.bytes ? block : (struct heap_block){0};
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
void *malloc(size_t bytes) { return note(excuse_if_loaders(NEXT(malloc)(bytes)), bytes); }

/* Before glibc 2.34, dlsym calls this, but can do without. */
void *calloc(size_t count, size_t size) {
    return is_searching ? NULL : note(excuse_if_loaders(NEXT(calloc)(count, size)), count * size);
}

void *memalign(size_t alignment, size_t bytes) {
    return note(NEXT(memalign)(alignment, bytes), bytes);
}

void *aligned_alloc(size_t alignment, size_t bytes) {
    return note(NEXT(aligned_alloc)(alignment, bytes), bytes);
}

int posix_memalign(void **result, size_t alignment, size_t bytes) {
    int error = NEXT(posix_memalign)(result, alignment, bytes);
    if (!error) note(*result, bytes);
    return error;
}

void free(void *block) {
    forget(block);
    if (block) NEXT(free)(block);
}

/* A program that asks may use all of it. */
size_t malloc_usable_size(void *block) {
    size_t bytes = NEXT(malloc_usable_size)(block);
    note(block, bytes);
    return bytes;
}

void *realloc(void *block, size_t bytes) {
    forget(block);
    return note(excuse_if_loaders(NEXT(realloc)(block, bytes)), bytes);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
