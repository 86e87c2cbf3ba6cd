#include "io/range_lock.h"

#include "base/clock.h"
#include "base/hash.h"

#include <errno.h>
#include <unistd.h>

/* Where the bytes for probes and for anchors begin. Data comes before both. */
#define PROBES ((int64_t)4 << 60)
#define ANCHORS ((int64_t)5 << 60)

static int try_lock(const struct storage *storage, short type, int64_t offset, int64_t bytes) {
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = bytes};
    return TEMP_FAILURE_RETRY(fcntl(storage->descriptor, F_OFD_SETLK, &range)) ? errno : 0;
}

/* When a descriptor's last lock goes, Linux's NFS 4 client may give its owner's number to another
 * before the server has cleaned up, and that one's lock is then lost in silence. So each keeps a
 * byte of its own locked until it is closed. */
static void anchor(struct storage *storage, short type) {
    if (storage->system != FILE_SYSTEM_NFS || storage->is_anchored) return;
    uint64_t random = hash_number(getpid(), clock_nanoseconds());
    storage->is_anchored = !try_lock(storage, type, ANCHORS + (int64_t)(random >> 4), 1);
}

int range_lock_take(struct storage *storage, enum direction direction, struct interval range) {
    struct flock lock = {.l_type = direction == WRITING ? F_WRLCK : F_RDLCK,
                         .l_whence = SEEK_SET,
                         .l_start = min64(range.start, PROBES - 1)};
    lock.l_len = min64(range.end, PROBES) - lock.l_start;
    anchor(storage, lock.l_type);
    return file_system_await_lock(storage->system, storage->descriptor, &lock)
               ? MPI_SUCCESS
               : storage_refuse("lock", storage->name);
}

int range_lock_probe(struct storage *storage, uint64_t token) {
    anchor(storage, F_WRLCK);
    return try_lock(storage, F_WRLCK, PROBES + (int64_t)(token >> 4), 1);
}

int range_lock_drop(struct storage *storage) {
    return try_lock(storage, F_UNLCK, 0, ANCHORS) ? storage_refuse("unlock", storage->name)
                                                  : MPI_SUCCESS;
}
