#include "rma/memory.h"

#include "base/error.h"
#include "job/fork.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

/* Each shared block costs a few system calls, whole pages, and one of the process's 65,530
 * mappings. */
enum { SHARED_MINIMUM = 16 * KIB, SHARED_BLOCK_LIMIT = 4096 };

struct block {
    struct mapping mapping; /* first, so that a mapping can stand for a block in a search */
    struct heritable heritable;
};

static void *shared_blocks; /* a search tree of blocks, under the table lock */
static _Atomic int shared_block_count;

/* Mappings that overlap are equal, so any address within a block finds it. */
static int compare(const void *left, const void *right) {
    const struct mapping *a = left, *b = right;
    return ((uintptr_t)a->start >= (uintptr_t)b->start + (uintptr_t)b->bytes) -
           ((uintptr_t)b->start >= (uintptr_t)a->start + (uintptr_t)a->bytes);
}

static struct block *find_block(const void *address) {
    tables_lock();
    struct block **found =
        tfind(&(struct mapping){(char *)address, .bytes = 1}, &shared_blocks, compare);
    struct block *block = found ? *found : NULL;
    tables_unlock();
    return block;
}

static void free_block(struct block *block) {
    bool is_shared = fork_is_watched(&block->heritable);
    fork_unwatch(&block->heritable);
    shared_block_count--;
    if (is_shared) region_discard(&block->mapping);
    region_unmap(&block->mapping);
    free(block);
}

static void *allocate_shared(int64_t bytes, int64_t alignment) {
    struct block *block = malloc(sizeof *block);
    int64_t offset;
    if (!block || region_reserve(bytes, &offset) ||
        region_map(offset, bytes, alignment, &block->mapping)) {
        free(block);
        return NULL;
    }
    shared_block_count++;
    fork_watch(&block->heritable, block->mapping, INHERIT_COPY);
    tables_lock();
    bool is_listed = tsearch(block, &shared_blocks, compare);
    tables_unlock();
    if (is_listed) return block->mapping.start;
    free_block(block);
    return NULL;
}

int memory_read_alignment(const struct info *hints, int64_t *alignment) {
    static const char key[] = "mpi_minimum_memory_alignment";
    const char *text = info_get(hints, key) ?: "1";
    char *end;
    int64_t wanted = strtoll(text, &end, 10);
    if (end[strspn(end, " ")] || wanted < 1 || (wanted & (wanted - 1)))
        return error_new(MPI_ERR_INFO_VALUE, "%s is \"%.64s\", but must be a power of two", key,
                         text);
    *alignment = max64(wanted, CACHE_LINE);
    return MPI_SUCCESS;
}

int memory_allocate(int64_t bytes, const struct info *hints, void **memory) {
    int64_t alignment;
    int error = memory_read_alignment(hints, &alignment);
    if (error) return error;
    bool is_large = bytes >= SHARED_MINIMUM, could_fit = !is_large || region_could_fit(bytes);
    void *block = is_large && could_fit && shared_block_count < SHARED_BLOCK_LIMIT
                      ? allocate_shared(bytes, alignment)
                      : NULL;
    if (!block && (!could_fit || posix_memalign(&block, (size_t)alignment, (size_t)bytes)))
        return error_new(MPI_ERR_NO_MEM, "out of memory for %" PRId64 " bytes", bytes);
    *memory = block;
    return MPI_SUCCESS;
}

int memory_free(void *memory) {
    struct block *block = find_block(memory);
    if (!block) {
        free(memory);
        return MPI_SUCCESS;
    }
    if (block->mapping.start != memory)
        return error_new(MPI_ERR_BASE, "base is %p, but MPI_Alloc_mem gave %p", memory,
                         (void *)block->mapping.start);
    tables_lock();
    tdelete(block, &shared_blocks, compare);
    tables_unlock();
    free_block(block);
    return MPI_SUCCESS;
}

int64_t memory_find_shared(const void *start, int64_t bytes) {
    const struct block *block = find_block(start);
    if (!block || !fork_is_watched(&block->heritable)) return 0;
    int64_t skip = (const char *)start - block->mapping.start;
    return bytes <= block->mapping.bytes - skip ? block->mapping.offset + skip : 0;
}
