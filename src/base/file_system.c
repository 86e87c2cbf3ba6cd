#include "base/file_system.h"

#include "base/clock.h"
#include "base/hash.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { LUSTRE_MAGIC = 0x0BD00BD0, BEEGFS_MAGIC = 0x19830326 };
enum { FIRST_PAUSE = 100 * MICROSECOND, DOUBLINGS = 10 };

enum file_system file_system_of(int descriptor) {
    struct statfs facts;
    switch (fstatfs(descriptor, &facts) ? 0 : facts.f_type) {
    case NFS_SUPER_MAGIC: return FILE_SYSTEM_NFS;
    case LUSTRE_MAGIC: return FILE_SYSTEM_LUSTRE;
    case BEEGFS_MAGIC: return FILE_SYSTEM_BEEGFS;
    default: return FILE_SYSTEM_OTHER;
    }
}

bool file_system_is_coherent(int descriptor) {
    struct statfs facts;
    switch (fstatfs(descriptor, &facts) ? 0 : (uint32_t)facts.f_type) {
    case BTRFS_SUPER_MAGIC:
    case EXT4_SUPER_MAGIC:
    case OVERLAYFS_SUPER_MAGIC:
    case TMPFS_MAGIC:
    case XFS_SUPER_MAGIC: return true;
    default: return false;
    }
}

static bool is_on_nfs(const char *path) {
    struct statfs facts;
    return !statfs(path, &facts) && facts.f_type == NFS_SUPER_MAGIC;
}

/* The client drops a folder's names when it sees that the folder has changed. */
static void refresh_folder(const char *folder) {
    statx(AT_FDCWD, folder, AT_STATX_FORCE_SYNC, STATX_CTIME, &(struct statx){0});
}

void file_system_refresh(const char *path) {
    char folder[PATH_MAX];
    if (*path != '/') refresh_folder(".");
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash + 1 - path), path);
        refresh_folder(folder);
    }
    /* NFS 3 tells change by the time, so it misses one that falls in the same tick as the last. But
     * a call that would make a name asks the server whether that exists. This one cannot succeed.
     */
    if (is_on_nfs(path) && link("/", path)) return;
}

/* Only an attempt to make the file asks the server about a name that is thought to be absent. */
void file_system_forget_absence(const char *path) {
    char folder[PATH_MAX];
    const char *slash = strrchr(path, '/');
    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    int made = is_on_nfs(folder) ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0) : -1;
    if (made < 0) return;
    close(made);
    unlink(path);
}

/* The pauses are random, so that waiters do not keep in step. */
void file_system_back_off(int *tries) {
    uint64_t limit = (uint64_t)FIRST_PAUSE << *tries;
    usleep(hash_number(getpid(), clock_nanoseconds()) % limit / MICROSECOND);
    *tries += *tries < DOUBLINGS;
}

/* An NFS client that misses the server's word that a lock is free sleeps for 30 s. Under contention
 * that happens often, so there it is asked again instead. */
bool file_system_await_lock(enum file_system system, int descriptor, struct flock *lock) {
    int command = system == FILE_SYSTEM_NFS ? F_OFD_SETLK : F_OFD_SETLKW, tries = 0;
    for (; TEMP_FAILURE_RETRY(fcntl(descriptor, command, lock)); file_system_back_off(&tries))
        if (command == F_OFD_SETLKW || errno != EAGAIN) return false;
    return true;
}

/* A line of mountinfo has the device in its third field, and the options in its last. */
static bool shows_local_locks(const char *line) {
    const char *options = strrchr(line, ' ');
    return strstr(options, ",local_lock=all") || strstr(options, ",local_lock=posix") ||
           strstr(options, ",localflock");
}

/* BeeGFS keeps its choice out of the mount's options, and is local by default. */
bool file_system_has_local_locks(int descriptor) {
    enum file_system system = file_system_of(descriptor);
    if (system != FILE_SYSTEM_NFS && system != FILE_SYSTEM_LUSTRE)
        return system == FILE_SYSTEM_BEEGFS;
    struct stat facts;
    FILE *mounts = fstat(descriptor, &facts) ? NULL : fopen("/proc/self/mountinfo", "re");
    if (!mounts) return true;
    char device[32], listed[32], *line = NULL;
    snprintf(device, sizeof device, "%u:%u", major(facts.st_dev), minor(facts.st_dev));
    bool is_found = false;
    for (size_t capacity = 0; !is_found && getline(&line, &capacity, mounts) > 0;)
        is_found = sscanf(line, "%*s %*s %31s", listed) == 1 && !strcmp(listed, device);
    bool is_local = !is_found || shows_local_locks(line);
    free(line);
    fclose(mounts);
    return is_local;
}
