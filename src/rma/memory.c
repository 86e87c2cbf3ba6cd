#include "rma/memory.h"

#include "base/error.h"
#include "job/memory/heap.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A shared block takes whole pages. */
enum { SHARED_MINIMUM = 16 * KIB, SURE_TO_FIT = 16 * MIB };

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
    bool could_fit = bytes < SURE_TO_FIT || region_could_fit(bytes);
    void *block = bytes >= SHARED_MINIMUM && could_fit ? heap_allocate(bytes, alignment) : NULL;
    if (!block && (!could_fit || posix_memalign(&block, (size_t)alignment, (size_t)bytes)))
        return error_new(MPI_ERR_NO_MEM, "out of memory for %" PRId64 " bytes", bytes);
    *memory = block;
    return MPI_SUCCESS;
}

int memory_free(void *memory) {
    struct mapping block = heap_find(memory);
    if (block.start && block.start != memory)
        return error_new(MPI_ERR_BASE, "base is %p, but MPI_Alloc_mem gave %p", memory,
                         (void *)block.start);
    (block.start ? heap_free : free)(memory);
    return MPI_SUCCESS;
}
