#include "comm/dynamic/name_file.h"

#include "base/file_system.h"
#include "base/hash.h"
#include "base/kernel_text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The bytes of a file that are locked: briefly by whoever looks at it, and by its publisher. */
enum { BYTE_OF_VISITOR, BYTE_OF_PUBLISHER };

struct record {
    char port_name[PORT_NAME_BYTES];
    uint64_t mount; /* the publisher's */
    uint64_t has_local_locks;
};

/* These locks belong to the descriptor, so they also work between the threads of one process. */
static bool lock_byte(int file, short type, off_t byte) {
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return !TEMP_FAILURE_RETRY(fcntl(file, F_OFD_SETLK, &lock));
}

static bool await_turn(int file) {
    struct flock lock = {
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = BYTE_OF_VISITOR, .l_len = 1};
    return file_system_await_lock(file_system_of(file), file, &lock);
}

/* On NFS, a removed file lives on under another name while the remover has it open. */
static bool has_lost_name(int file, const char *path) {
    struct stat own, named;
    if (fstat(file, &own)) return errno == ESTALE;
    if (file_system_of(file) != FILE_SYSTEM_NFS) return own.st_nlink == 0;
    file_system_refresh(path);
    return lstat(path, &named) ? errno == ENOENT || errno == ESTALE : named.st_ino != own.st_ino;
}

int name_file_visit(const char *path, int flags) {
    for (;;) {
        struct stat status = {0};
        file_system_refresh(path);
        int file = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, S_IRUSR | S_IWUSR);
        if (file < 0) return -1;
        int cause = !await_turn(file) || fstat(file, &status) ? errno
                    : status.st_uid != geteuid()              ? EACCES
                                                              : 0;
        bool is_lost = cause == ESTALE || has_lost_name(file, path);
        if (!cause && !is_lost) return file;
        name_file_leave(file);
        errno = cause;
        if (!is_lost) return -1;
    }
}

/* A child that the program has forked shares the descriptor, so closing alone would not unlock. */
void name_file_leave(int file) {
    lock_byte(file, F_UNLCK, BYTE_OF_PUBLISHER);
    lock_byte(file, F_UNLCK, BYTE_OF_VISITOR);
    close(file);
}

/* All processes with the same value see each other's locks. */
static uint64_t mount_of(int file) {
    struct kernel_text boot;
    struct stat status = {0};
    fstat(file, &status);
    return hash_number(hash_text(0, kernel_text_read(&boot, "/proc/sys/kernel/random/boot_id")),
                       status.st_dev);
}

bool name_file_read(int file, char port_name[PORT_NAME_BYTES], enum publisher *publisher) {
    struct record record = {0};
    bool is_free = lock_byte(file, F_WRLCK, BYTE_OF_PUBLISHER);
    if (!is_free && errno != EAGAIN && errno != EACCES) return false;
    ssize_t length = TEMP_FAILURE_RETRY(pread(file, &record, sizeof record, 0));
    if (length < 0) return false;
    snprintf(port_name, PORT_NAME_BYTES, "%.*s", PORT_NAME_BYTES - 1, record.port_name);
    if (!is_free)
        *publisher = PUBLISHER_RUNS;
    else if (record.mount == mount_of(file) ||
             !(record.has_local_locks || file_system_has_local_locks(file)))
        *publisher = PUBLISHER_ENDED;
    else
        *publisher = length ? PUBLISHER_UNSEEN : PUBLISHER_PENDING;
    return true;
}

bool name_file_publish(int file, const char port_name[PORT_NAME_BYTES]) {
    struct record record = {.mount = mount_of(file),
                            .has_local_locks = file_system_has_local_locks(file)};
    memcpy(record.port_name, port_name, PORT_NAME_BYTES);
    errno = ENOSPC; /* for a short write */
    /* A network file system might otherwise keep the text, or its failure, on this host. */
    if (pwrite(file, &record, sizeof record, 0) != sizeof record ||
        (file_system_of(file) != FILE_SYSTEM_OTHER && fsync(file)))
        return false;
    return lock_byte(file, F_UNLCK, BYTE_OF_VISITOR);
}

void name_file_withdraw(int file, const char *path, const char *port_name) {
    struct record record = {0};
    await_turn(file);
    if (!has_lost_name(file, path) && pread(file, &record, sizeof record, 0) > 0 &&
        !strncmp(record.port_name, port_name, PORT_NAME_BYTES))
        unlink(path);
    name_file_leave(file);
}
