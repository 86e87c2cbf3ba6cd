#include "job/memory/region.h"

#include "base/advice.h"
#include "base/error.h"
#include "base/lock.h"
#include "job/memory/node_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

bool region_could_fit(int64_t bytes) {
    struct sysinfo machine;
    return sysinfo(&machine) ||
           (uint64_t)bytes / machine.mem_unit <= machine.totalram + machine.totalswap;
}

/* Where the job outlives a rank nothing is reused, so one that died here did no more than to move
 * the start of the only free extent. */
static void lock_regions(struct node_header *memory) {
    tables_lock(); /* an error needs it, and the heap takes the two in this order */
    if (pthread_mutex_lock(&memory->regions.mutex) == EOWNERDEAD)
        pthread_mutex_consistent(&memory->regions.mutex);
}

static void unlock_regions(struct node_header *memory) {
    pthread_mutex_unlock(&memory->regions.mutex);
    tables_unlock();
}

static int reserve(struct node_header *memory, int file, int64_t bytes, int64_t *offset) {
    struct extent taken = {.bytes = round_up(bytes, getpagesize())};
    taken.offset = extents_take(&memory->regions.extents, taken.bytes);
    if (taken.offset < 0) return error_no_memory("so large a region");
    int64_t end = max64(taken.offset + taken.bytes, memory->regions.file_bytes);
    int error = end > memory->regions.file_bytes ? node_memory_extend(file, end) : MPI_SUCCESS;
    if (error) {
        extents_give(&memory->regions.extents, taken);
        return error;
    }
    memory->regions.file_bytes = end;
    *offset = taken.offset;
    return MPI_SUCCESS;
}

int region_reserve(int64_t bytes, int64_t *offset) {
    lock_regions(node_memory);
    int error = reserve(node_memory, node_memory_file, bytes, offset);
    unlock_regions(node_memory);
    return error;
}

int region_reserve_for_huge_pages(int64_t bytes, int64_t *offset) {
    int64_t start = 0, slack = bytes >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : 0;
    int error = region_reserve(round_up(bytes, getpagesize()) + slack, &start);
    if (error) return error;
    *offset = slack ? round_up(start, HUGE_PAGE_BYTES) : start;
    if (*offset > start) region_release(start, *offset - start);
    if (slack) region_release(*offset + round_up(bytes, getpagesize()), start + slack - *offset);
    return MPI_SUCCESS;
}

/* A record is its size and then its bytes. */
int region_store(struct node_header *memory, int file, struct iovec record,
                 _Atomic int64_t *place) {
    struct iovec parts[] = {{&record.iov_len, sizeof record.iov_len}, record};
    int64_t bytes = (int64_t)(sizeof record.iov_len + record.iov_len);
    struct extent *crumbs = &memory->regions.crumbs;
    int error = MPI_SUCCESS;
    lock_regions(memory);
    if (crumbs->bytes < bytes && !(error = reserve(memory, file, bytes, &crumbs->offset)))
        crumbs->bytes = round_up(bytes, getpagesize());
    if (!error && pwritev(file, parts, ARRAY_LENGTH(parts), crumbs->offset) != bytes)
        error = error_no_memory("a record in shared memory");
    if (!error) {
        *place = crumbs->offset;
        *crumbs = (struct extent){crumbs->offset + bytes, crumbs->bytes - bytes};
    }
    unlock_regions(memory);
    return error;
}

void *region_load(int file, int64_t place) {
    size_t size;
    void *record = place && pread(file, &size, sizeof size, place) > 0 ? malloc(size) : NULL;
    if (record && pread(file, record, size, place + (off_t)sizeof size) > 0) return record;
    free(record);
    return NULL;
}

static struct flock lock_of(int64_t offset, int64_t bytes, short type) {
    return (struct flock){.l_type = type, .l_start = offset, .l_len = bytes};
}

/* Such a lock belongs to one opening of the file, and all ranks share the first. */
int region_hold(const struct mapping *mapping) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", node_memory_file);
    int holder = open(path, O_RDONLY | O_CLOEXEC);
    struct flock lock = lock_of(mapping->offset, mapping->bytes, F_RDLCK);
    if (holder >= 0) fcntl(holder, F_OFD_SETLK, &lock);
    return holder;
}

/* After a failure, ranks part without waiting for each other, so one may yet write to the range. */
void region_release(int64_t offset, int64_t bytes) {
    struct extent extent = {offset, round_up(bytes, getpagesize())};
    struct flock lock = lock_of(offset, bytes, F_WRLCK);
    if (!fcntl(node_memory_file, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK) return;
    int flags = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;
    if (TEMP_FAILURE_RETRY(fallocate(node_memory_file, flags, offset, extent.bytes))) return;
    if (node_memory->survives_deaths || node_memory->has_revocations) return;
    lock_regions(node_memory);
    extents_give(&node_memory->regions.extents, extent);
    unlock_regions(node_memory);
}

/* Takes enough addresses for a range that is aligned after `lead` bytes, and gives back the rest.
 */
static char *find_addresses(int64_t length, int64_t alignment, int64_t lead) {
    int64_t slack = max64(alignment - getpagesize(), 0);
    char *room = mmap(NULL, (size_t)(length + slack), PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED) return NULL;
    int64_t before = round_up((intptr_t)room + lead, alignment) - lead - (intptr_t)room;
    if (before) munmap(room, (size_t)before);
    if (before < slack) munmap(room + before + length, (size_t)(slack - before));
    return room + before;
}

static char *map_pages(char *at, int file, struct extent pages) {
    void *start = mmap(at, (size_t)pages.bytes, PROT_READ | PROT_WRITE,
                       MAP_SHARED | (at ? MAP_FIXED : 0), file, pages.offset);
    return start == MAP_FAILED ? NULL : start;
}

/* Unmaps what a failed attempt has got, which may be nothing. */
static int give_up(char *pages, int64_t bytes) {
    int error = node_memory_refuse_mapping(bytes);
    if (pages) munmap(pages, (size_t)bytes);
    return error;
}

int region_map(int64_t offset, int64_t bytes, int64_t alignment, struct mapping *mapping) {
    int64_t skip = offset % getpagesize(), length = round_up(skip + bytes, getpagesize());
    char *aligned = alignment > getpagesize() ? find_addresses(length, alignment, 0) : NULL;
    char *pages = aligned || alignment <= getpagesize()
                      ? map_pages(aligned, node_memory_file, (struct extent){offset - skip, length})
                      : NULL;
    if (!pages) return give_up(aligned, length);
    *mapping = (struct mapping){pages + skip, offset, bytes};
    return MPI_SUCCESS;
}

int region_create(int64_t bytes, int64_t alignment, struct mapping *mapping) {
    int64_t offset;
    int error = region_reserve(bytes, &offset);
    if (!error && (error = region_map(offset, bytes, alignment, mapping)))
        region_release(offset, bytes);
    return error;
}

int region_map_own(int file, struct extent first, struct extent second, struct mapping *mapping) {
    int64_t gap = round_up(first.bytes, getpagesize());
    int64_t bytes = second.bytes ? gap + second.bytes : first.bytes;
    struct extent last = second.bytes ? second : first;
    bool suits_huge_pages = last.bytes >= HUGE_PAGE_BYTES && last.offset % HUGE_PAGE_BYTES == 0;
    char *place =
        suits_huge_pages ? find_addresses(bytes, HUGE_PAGE_BYTES, bytes - last.bytes) : NULL;
    char *start = map_pages(place, file, (struct extent){first.offset, bytes});
    if (!start || (second.bytes && !map_pages(start + gap, file, second)))
        return give_up(start ?: place, bytes);
    madvise(start, (size_t)bytes, MADV_DONTDUMP); /* a dump would touch every page */
    *mapping = (struct mapping){start, first.offset, bytes};
    return MPI_SUCCESS;
}

int region_map_section(_Atomic int64_t *offset, int64_t bytes, void **section) {
    int64_t reserved = 0;
    lock_regions(node_memory);
    int error = *offset ? MPI_SUCCESS : reserve(node_memory, node_memory_file, bytes, &reserved);
    if (reserved) *offset = reserved;
    unlock_regions(node_memory);
    struct mapping mapping = {0};
    if (!error)
        error = region_map_own(node_memory_file, (struct extent){*offset, bytes},
                               (struct extent){0}, &mapping);
    if (!error) *section = mapping.start;
    return error;
}

/* Other threads may still use an outgrown view. All of those are smaller than the new one. */
char *region_view(int64_t offset, int64_t bytes) {
    static char *_Atomic start;
    static _Atomic int64_t length;
    if (likely(offset + bytes <= length)) return start + offset;
    tables_lock();
    int64_t wanted = round_up(2 * (offset + bytes), 64L * MIB);
    bool should_grow = offset + bytes > length && wanted <= node_memory_allowance() / 8;
    char *view = should_grow ? map_pages(NULL, node_memory_file, (struct extent){0, wanted}) : NULL;
    if (view) {
        madvise(view, (size_t)wanted, MADV_DONTDUMP);
        start = view;
        length = wanted;
    }
    tables_unlock();
    return offset + bytes <= length ? start + offset : NULL;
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

/* From Linux 6.1 on this works whatever the system's policy, once a range has some page. */
static void use_huge_pages(char *start, int64_t bytes) {
    for (char *page = (char *)round_up((intptr_t)start, HUGE_PAGE_BYTES);
         page + HUGE_PAGE_BYTES <= start + bytes; page += HUGE_PAGE_BYTES) {
        (void)*(volatile char *)page;
        madvise(page, HUGE_PAGE_BYTES, ADVICE_COLLAPSE);
    }
}

/* These are mere hints. */
void region_touch(void *start, int64_t bytes) {
    use_huge_pages(start, bytes);
    madvise(start, (size_t)bytes, ADVICE_POPULATE_WRITE);
}

void region_touch_to_read(void *start, int64_t bytes) {
    use_huge_pages(start, bytes);
    madvise(start, (size_t)bytes, ADVICE_POPULATE_READ);
}
