#include "base/file_system.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/kernel_text.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { LUSTRE_MAGIC = 0x0BD00BD0, BEEGFS_MAGIC = 0x19830326, GPFS_MAGIC = 0x47504653 };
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

/* Clones of one disk have the same inodes, so a local file system counts only under one kernel. */
static uint64_t identify_mount(int descriptor, dev_t device) {
    struct statfs facts;
    if (fstatfs(descriptor, &facts)) return 0;
    if (file_system_of(descriptor) != FILE_SYSTEM_OTHER || facts.f_type == GPFS_MAGIC)
        return (uint64_t)facts.f_type;
    struct kernel_text boot;
    if (!file_system_is_coherent(descriptor) ||
        !*kernel_text_read(&boot, "/proc/sys/kernel/random/boot_id"))
        return 0;
    return hash_text(device, boot.bytes);
}

uint64_t file_system_identify(const char *folder, int witness) {
    int descriptor = access(folder, W_OK | X_OK) ? -1 : open(folder, O_PATH | O_CLOEXEC);
    if (descriptor < 0) return 0;
    struct stat own, other;
    bool is_known = !fstat(descriptor, &own) && !fstat(witness, &other);
    uint64_t mount = is_known ? identify_mount(descriptor, own.st_dev) : 0;
    close(descriptor);
    return mount ? hash_number(hash_number(mount, own.st_ino), other.st_ino) : 0;
}

/* Lustre's block size is that of its requests. The layout is plain, or a list of plain ones for
 * ever later parts of the file. These are places in 32-bit words. */
static int64_t lustre_stripe_bytes(int descriptor) {
    enum { PLAIN_V1 = 0x0BD10BD0, PLAIN_V3 = 0x0BD30BD0, COMPOSITE = 0x0BD60BD0 };
    enum { STRIPE_SIZE = 6, ENTRY_COUNT = 3, ENTRIES = 8, ENTRY_WORDS = 12, ENTRY_OFFSET = 6 };
    uint32_t *layout = calloc(1, XATTR_SIZE_MAX);
    if (!layout) return 0;
    int64_t words = fgetxattr(descriptor, "lustre.lov", layout, XATTR_SIZE_MAX) / 4, at = 0;
    int64_t last = ENTRIES + ((int64_t)(layout[ENTRY_COUNT] >> 16) - 1) * ENTRY_WORDS;
    if (layout[0] == COMPOSITE && last >= ENTRIES && last + ENTRY_OFFSET < words)
        at = layout[last + ENTRY_OFFSET] / 4;
    bool is_plain = at + STRIPE_SIZE < words && (layout[at] == PLAIN_V1 || layout[at] == PLAIN_V3);
    int64_t bytes = is_plain ? layout[at + STRIPE_SIZE] : 0;
    free(layout);
    return bytes;
}

int64_t file_system_stripe_bytes(int descriptor) {
    struct stat facts;
    if (fstat(descriptor, &facts) || !S_ISREG(facts.st_mode)) return 0;
    bool is_lustre = file_system_of(descriptor) == FILE_SYSTEM_LUSTRE;
    return (is_lustre ? lustre_stripe_bytes(descriptor) : 0) ?: facts.st_blksize;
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
