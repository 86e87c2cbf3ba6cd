#include "io/mapped_write.h"

#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

struct scatter {
    char *origin; /* where the file's first byte would be mapped */
    struct iovec source;
    bool has_failed;
    int count;
    struct iovec runs[IOV_MAX];
};

/* A mapping needs the right to read, which the program may not have asked for. The descriptor
 * stays, since closing it would drop the program's own POSIX locks on the file. */
bool mapped_write_prepare(struct storage *storage) {
    if (storage->for_mapping >= 0) return true;
    if (!storage->is_regular || !file_system_is_coherent(storage->descriptor)) return false;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", storage->descriptor);
    int opened = open(path, O_RDWR | O_CLOEXEC);
    if (!atomic_compare_exchange_strong(&storage->for_mapping, &(int){-1}, opened)) close(opened);
    return storage->for_mapping >= 0;
}

/* The kernel does the stores, so that a full disk or a shortened file is a failure, not a signal.
 */
static bool flush(struct scatter *scatter) {
    ssize_t bytes = (ssize_t)scatter->source.iov_len;
    scatter->has_failed |= process_vm_readv(getpid(), scatter->runs, (unsigned long)scatter->count,
                                            &scatter->source, 1, 0) != bytes;
    scatter->source = (struct iovec){address_add(scatter->source.iov_base, bytes), 0};
    scatter->count = 0;
    return !scatter->has_failed;
}

static bool add_runs(void *context, const struct stripe *stripe) {
    struct scatter *scatter = context;
    for (int64_t i = 0; i < stripe->count; i++) {
        if (scatter->count == IOV_MAX && !flush(scatter)) return false;
        char *run = address_add(scatter->origin, stripe->offset + i * stripe->stride);
        scatter->runs[scatter->count++] = (struct iovec){run, (size_t)stripe->block};
        scatter->source.iov_len += (size_t)stripe->block;
    }
    return true;
}

/* The last byte goes first, since that alone lengthens a file with no risk of shortening it. */
bool mapped_write(struct storage *storage, const struct tiling *tiling, struct interval positions,
                  const char *from) {
    struct interval bounds = tiling_bounds(tiling, positions);
    if (storage_write(storage, bounds.end - 1, from + (positions.end - positions.start - 1), 1,
                      &(int64_t){0}))
        return false;
    int64_t first = bounds.start - bounds.start % getpagesize();
    size_t length = (size_t)(bounds.end - first);
    char *pages =
        mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, storage->for_mapping, first);
    if (pages == MAP_FAILED) return false;
    struct scatter scatter = {address_add(pages, -first), .source.iov_base = (void *)from};
    tiling_walk(tiling, positions, add_runs, &scatter);
    bool is_written = flush(&scatter);
    munmap(pages, length);
    storage->dirty = true;
    return is_written;
}
