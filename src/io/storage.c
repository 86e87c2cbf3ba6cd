#include "io/storage.h"

#include "io/batch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE_BYTES = 16 * MIB };

static int class_of(int cause) {
    switch (cause) {
    case ENOENT: return MPI_ERR_NO_SUCH_FILE;
    case EEXIST: return MPI_ERR_FILE_EXISTS;
    case EACCES:
    case EPERM: return MPI_ERR_ACCESS;
    case EROFS: return MPI_ERR_READ_ONLY;
    case ENOSPC: return MPI_ERR_NO_SPACE;
    case EDQUOT: return MPI_ERR_QUOTA;
    case ENOMEM: return MPI_ERR_NO_MEM;
    case EBUSY:
    case ETXTBSY: return MPI_ERR_FILE_IN_USE;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR: return MPI_ERR_BAD_FILE;
    default: return MPI_ERR_IO;
    }
}

/* A long name must leave room for the reason. */
int storage_refuse(const char *action, const char *name) {
    return error_new(class_of(errno), "cannot %s \"%.200s\": %s", action, name, strerror(errno));
}

int storage_open(struct storage *storage, const char *path, int flags, int permissions) {
    int descriptor = TEMP_FAILURE_RETRY(open(path, flags | O_CLOEXEC | O_NOCTTY, permissions));
    if (descriptor < 0) return storage_refuse("open", path);
    struct stat facts = {0};
    if (!fstat(descriptor, &facts) && S_ISDIR(facts.st_mode)) {
        close(descriptor);
        errno = EISDIR;
        return storage_refuse("open", path);
    }
    storage->descriptor = descriptor;
    storage->for_mapping = -1;
    storage->name = path;
    storage->is_regular = S_ISREG(facts.st_mode);
    storage->system = storage->is_regular ? file_system_of(descriptor) : FILE_SYSTEM_OTHER;
    storage->is_direct = storage->is_anchored = false;
    storage->is_stream = lseek(descriptor, 0, SEEK_CUR) < 0;
    return MPI_SUCCESS;
}

int storage_close(struct storage *storage) {
    int descriptor = storage->descriptor;
    storage->descriptor = -1;
    batch_release(storage);
    if (storage->for_mapping >= 0) close(atomic_exchange(&storage->for_mapping, -1));
    if (descriptor < 0 || !close(descriptor) || errno == EINTR) return MPI_SUCCESS;
    return storage_refuse("close", storage->name);
}

bool storage_bypass_cache(struct storage *storage) {
    if (!storage->is_direct && !fcntl(storage->descriptor, F_SETFL, O_DIRECT))
        storage->is_direct = true;
    return storage->is_direct;
}

void storage_drop_cache(struct storage *storage) {
    posix_fadvise(storage->descriptor, 0, 0, POSIX_FADV_DONTNEED);
}

/* Closing any descriptor does it, without the wait for the disks that fsync has. A failure may have
 * lost data. */
int storage_flush(struct storage *storage) {
    if (storage->system != FILE_SYSTEM_BEEGFS || storage->descriptor < 0) return MPI_SUCCESS;
    int copy = fcntl(storage->descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0 ? fsync(storage->descriptor) : close(copy)) {
        storage->sync_failure = errno;
        return storage_refuse("flush", storage->name);
    }
    storage_drop_cache(storage); /* its "native" mode uses the page cache */
    return MPI_SUCCESS;
}

static int read_plainly(struct storage *storage, int64_t offset, void *to, int64_t bytes,
                        int64_t *done) {
    for (int64_t at = 0, got; at < bytes; at += got, *done += got) {
        char *next = (char *)to + at;
        got = TEMP_FAILURE_RETRY(storage->is_stream
                                     ? read(storage->descriptor, next, bytes - at)
                                     : pread(storage->descriptor, next, bytes - at, offset + at));
        if (got < 0) return storage_refuse("read", storage->name);
        if (got == 0) break;
    }
    return MPI_SUCCESS;
}

/* A direct read is lost if another thread forks meanwhile, and then writes to one of its pages. So
 * it goes to pages that hold nothing else. */
static int read_directly(struct storage *storage, int64_t offset, char *to, int64_t bytes,
                         int64_t *done) {
    int64_t page = getpagesize(), piece = min64(bytes, PIECE_BYTES), got = piece;
    char *pages = aligned_alloc(page, round_up(piece + 1, page));
    int error = pages ? MPI_SUCCESS : error_no_memory("reading a file");
    for (int64_t at = 0; !error && at < bytes && got == piece; at += got, *done += got) {
        got = 0;
        error = read_plainly(storage, offset + at, pages, min64(piece, bytes - at), &got);
        memcpy(to + at, pages, got);
    }
    free(pages);
    return error;
}

int storage_read(struct storage *storage, int64_t offset, void *to, int64_t bytes, int64_t *done) {
    return storage->is_direct ? read_directly(storage, offset, to, bytes, done)
                              : read_plainly(storage, offset, to, bytes, done);
}

int storage_write(struct storage *storage, int64_t offset, const void *from, int64_t bytes,
                  int64_t *done) {
    for (int64_t at = 0, put; at < bytes; at += put, *done += put) {
        const char *next = (const char *)from + at;
        put = TEMP_FAILURE_RETRY(storage->is_stream
                                     ? write(storage->descriptor, next, bytes - at)
                                     : pwrite(storage->descriptor, next, bytes - at, offset + at));
        if (put == 0) errno = ENOSPC;
        if (put <= 0) return storage_refuse("write", storage->name);
        atomic_store_explicit(&storage->dirty, true, memory_order_release);
    }
    return MPI_SUCCESS;
}

/* An NFS client would answer from its cache. */
int storage_size(const struct storage *storage, int64_t *size) {
    struct stat facts;
    if (storage->system == FILE_SYSTEM_NFS)
        statx(storage->descriptor, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE,
              &(struct statx){0});
    if (fstat(storage->descriptor, &facts)) return storage_refuse("measure", storage->name);
    *size = facts.st_size;
    return MPI_SUCCESS;
}

/* An NFS client skips the call if the size that it last saw is the one asked for. */
int storage_resize(struct storage *storage, int64_t size) {
    int error = storage_size(storage, &(int64_t){0});
    if (error) return error;
    if (TEMP_FAILURE_RETRY(ftruncate(storage->descriptor, size)))
        return storage_refuse("resize", storage->name);
    storage->dirty = true;
    return MPI_SUCCESS;
}

/* They must be out of this host's cache before another host writes there. */
static int append_zeros(struct storage *storage, int64_t size) {
    int64_t end = 0;
    char *zeros = calloc(min64(size, PIECE_BYTES), 1);
    int error = zeros ? storage_size(storage, &end) : error_no_memory("reserving space");
    while (!error && end < size)
        error = storage_write(storage, end, zeros, min64(size - end, PIECE_BYTES), &end);
    free(zeros);
    return error ?: storage_sync(storage);
}

/* Where the system cannot do this, posix_fallocate would write zeros among the existing bytes, over
 * whatever other hosts put there meanwhile. */
int storage_preallocate(struct storage *storage, int64_t size) {
    if (size == 0) return MPI_SUCCESS;
    if (TEMP_FAILURE_RETRY(fallocate(storage->descriptor, 0, 0, size)))
        return errno == EOPNOTSUPP || errno == ENOSYS
                   ? append_zeros(storage, size)
                   : storage_refuse("reserve space for", storage->name);
    storage->dirty = true;
    return MPI_SUCCESS;
}

/* EINVAL means a device or pipe, which has nothing to put on disk. */
static int sync_descriptor(int descriptor) {
    return !TEMP_FAILURE_RETRY(fsync(descriptor)) || errno == EINVAL ? 0 : errno;
}

/* Linux reports a failed write-back once and gives up on its pages, so a second fsync would
 * succeed without them. */
int storage_sync(struct storage *storage) {
    int failure =
        atomic_exchange(&storage->dirty, false) ? sync_descriptor(storage->descriptor) : 0;
    if (failure) storage->sync_failure = failure;
    errno = storage->sync_failure;
    return errno ? storage_refuse("sync", storage->name) : MPI_SUCCESS;
}

/* A folder that may not be listed cannot be opened, and so cannot be synced. */
int storage_sync_folder(const char *folder) {
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) return MPI_SUCCESS;
    int error = sync_descriptor(descriptor) ? storage_refuse("sync", folder) : MPI_SUCCESS;
    close(descriptor);
    return error;
}
