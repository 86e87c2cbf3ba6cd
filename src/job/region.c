#include "job/region.h"

#include "base/error.h"
#include "job/node_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static int refuse(int64_t bytes, int cause) {
    return error_new(MPI_ERR_NO_MEM, "cannot get %" PRId64 " bytes of shared memory: %s", bytes,
                     strerror(cause));
}

bool region_could_fit(int64_t bytes) {
    struct sysinfo machine;
    return sysinfo(&machine) ||
           (uint64_t)bytes / machine.mem_unit <= machine.totalram + machine.totalswap;
}

int region_reserve(int64_t bytes, int64_t *offset) {
    int64_t page = getpagesize(), length = round_up(bytes, page);
    int64_t start =
        round_up(node_memory->bytes, page) + atomic_fetch_add(&node_memory->region_bytes, length);
    struct rlimit limit; /* passing it would raise a signal */
    if (!getrlimit(RLIMIT_FSIZE, &limit) && (rlim_t)(start + length) > limit.rlim_cur)
        return refuse(bytes, EFBIG);
    /* Unlike ftruncate, this cannot shorten a file that another rank has just made longer. */
    if (TEMP_FAILURE_RETRY(fallocate(node_memory_file, 0, start + length - 1, 1)))
        return refuse(bytes, errno);
    *offset = start;
    return MPI_SUCCESS;
}

/* Takes enough addresses to hold an aligned range, and gives back those around it. */
static char *find_addresses(int64_t length, int64_t alignment) {
    int64_t slack = max64(alignment - getpagesize(), 0);
    char *room = mmap(NULL, (size_t)(length + slack), PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED) return NULL;
    int64_t before = round_up((intptr_t)room, alignment) - (intptr_t)room;
    if (before) munmap(room, (size_t)before);
    if (before < slack) munmap(room + before + length, (size_t)(slack - before));
    return room + before;
}

int region_map(int64_t offset, int64_t bytes, int64_t alignment, struct mapping *mapping) {
    int64_t skip = offset % getpagesize(), length = round_up(skip + bytes, getpagesize());
    char *pages = find_addresses(length, alignment);
    if (pages && mmap(pages, (size_t)length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                      node_memory_file, offset - skip) != MAP_FAILED) {
        *mapping = (struct mapping){pages + skip, offset, bytes};
        return MPI_SUCCESS;
    }
    int error = refuse(bytes, errno);
    if (pages) munmap(pages, (size_t)length);
    return error;
}

void region_unmap(const struct mapping *mapping) {
    int64_t skip = mapping->offset % getpagesize();
    if (mapping->start) munmap(mapping->start - skip, (size_t)(skip + mapping->bytes));
}

void region_discard(const struct mapping *mapping) {
    fallocate(node_memory_file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, mapping->offset,
              round_up(mapping->bytes, getpagesize()));
}
