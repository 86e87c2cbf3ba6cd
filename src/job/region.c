#include "job/region.h"

#include "base/error.h"
#include "job/node_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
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

struct mapping region_pages(const struct mapping *mapping) {
    int64_t skip = mapping->offset % getpagesize();
    return (struct mapping){mapping->start - skip, mapping->offset - skip,
                            round_up(skip + mapping->bytes, getpagesize())};
}

void region_unmap(const struct mapping *mapping) {
    if (!mapping->start) return;
    struct mapping pages = region_pages(mapping);
    munmap(pages.start, (size_t)pages.bytes);
}

/* Pages that were never touched are passed over, and a load from one would give it memory. The
 * search for a hole does not stop at the range's end, so data is read a stretch at a time. */
char *region_copy(const struct mapping *pages) {
    enum { STRETCH = 256 * KIB };
    char *copy = mmap(NULL, (size_t)pages->bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED) return NULL;
    for (int64_t at = 0, got; at < pages->bytes; at += got) {
        off_t data = lseek(node_memory_file, pages->offset + at, SEEK_DATA);
        at = data >= 0 ? data - pages->offset : errno == ENXIO ? pages->bytes : at;
        if (at >= pages->bytes) break;
        size_t wanted = (size_t)min64(STRETCH, pages->bytes - at);
        got = TEMP_FAILURE_RETRY(pread(node_memory_file, copy + at, wanted, pages->offset + at));
        if (got > 0) continue;
        munmap(copy, (size_t)pages->bytes);
        return NULL;
    }
    return copy;
}

static struct flock lock_of(const struct mapping *mapping, short type) {
    return (struct flock){.l_type = type, .l_start = mapping->offset, .l_len = mapping->bytes};
}

/* Such a lock belongs to one opening of the file, and all ranks share the first. */
int region_hold(const struct mapping *mapping) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", node_memory_file);
    int holder = open(path, O_RDONLY | O_CLOEXEC);
    struct flock lock = lock_of(mapping, F_RDLCK);
    if (holder >= 0) fcntl(holder, F_OFD_SETLK, &lock);
    return holder;
}

void region_discard(const struct mapping *mapping) {
    struct flock lock = lock_of(mapping, F_WRLCK);
    if (!fcntl(node_memory_file, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK) return;
    fallocate(node_memory_file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, mapping->offset,
              round_up(mapping->bytes, getpagesize()));
}
