/* Stands in for the C library's calls, and makes each process a client of a file system whose locks
 * reach no other. TEST_IMITATE says which:
 *   lustre   with localflock; its caches are coherent
 *   beegfs   with one buffer for each file, which holds either writes or what was read ahead; it
 *            cannot reserve space */
#include "io/imitation.h"

#include "support/expect.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

bool imitation_dies_at_write;

static struct cache {
    ino_t inode; /* 0 if the entry is free */
    dev_t device;
    int writer; /* a descriptor, or -1 if the bytes were read */
    off_t offset;
    size_t length;
    char bytes[1 << 16];
} caches[64];

static bool is_beegfs(void) { return !strcmp(getenv("TEST_IMITATE") ?: "", "beegfs"); }

static struct cache *find_cache(int descriptor, bool may_add) {
    struct stat facts;
    if (!is_beegfs() || fstatat(descriptor, "", &facts, AT_EMPTY_PATH)) return NULL;
    struct cache *cache = caches;
    for (; cache->inode; cache++)
        if (cache->inode == facts.st_ino && cache->device == facts.st_dev) return cache;
    if (!may_add) return NULL;
    EXPECT(cache + 1 < caches + LENGTH(caches));
    cache->inode = facts.st_ino;
    cache->device = facts.st_dev;
    return cache;
}

static void empty(struct cache *cache) {
    if (!cache) return;
    if (cache->length && cache->writer >= 0)
        EXPECT_EQUAL(
            syscall(SYS_pwrite64, cache->writer, cache->bytes, cache->length, cache->offset),
            cache->length);
    cache->length = 0;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

int fstatfs(int descriptor, struct statfs *facts) {
    (void)descriptor;
    *facts = (struct statfs){.f_type = is_beegfs() ? 0x19830326 : 0x0BD00BD0};
    return 0;
}

int fcntl(int descriptor, int command, ...) {
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (command == F_OFD_SETLK || command == F_OFD_SETLKW) return 0;
    return (int)syscall(SYS_fcntl, descriptor, command, argument);
}

int fallocate(int descriptor, int mode, off_t offset, off_t length) {
    if (!is_beegfs()) return (int)syscall(SYS_fallocate, descriptor, mode, offset, length);
    errno = EOPNOTSUPP;
    return -1;
}

ssize_t pwrite(int descriptor, const void *data, size_t bytes, off_t offset) {
    if (imitation_dies_at_write) raise(SIGKILL);
    usleep(50); /* lets other ranks in */
    struct cache *cache = find_cache(descriptor, true);
    empty(cache);
    if (!cache || bytes > sizeof cache->bytes)
        return syscall(SYS_pwrite64, descriptor, data, bytes, offset);
    memcpy(cache->bytes, data, cache->length = bytes);
    cache->writer = descriptor;
    cache->offset = offset;
    return (ssize_t)bytes;
}

ssize_t pread(int descriptor, void *data, size_t bytes, off_t offset) {
    struct cache *cache = find_cache(descriptor, true);
    if (!cache) return syscall(SYS_pread64, descriptor, data, bytes, offset);
    if (cache->writer >= 0 || offset < cache->offset ||
        offset >= cache->offset + (off_t)cache->length) {
        empty(cache);
        long got = syscall(SYS_pread64, descriptor, cache->bytes, sizeof cache->bytes, offset);
        if (got < 0) return got;
        cache->length = got;
        cache->writer = -1;
        cache->offset = offset;
    }
    size_t skipped = offset - cache->offset, left = cache->length - skipped;
    memcpy(data, cache->bytes + skipped, bytes = bytes < left ? bytes : left);
    return (ssize_t)bytes;
}

int fstat(int descriptor, struct stat *facts) {
    struct cache *cache = find_cache(descriptor, false);
    if (cache && cache->writer >= 0) empty(cache);
    return fstatat(descriptor, "", facts, AT_EMPTY_PATH);
}

int fsync(int descriptor) {
    empty(find_cache(descriptor, false));
    return 0;
}

int close(int descriptor) {
    empty(find_cache(descriptor, false));
    return (int)syscall(SYS_close, descriptor);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
