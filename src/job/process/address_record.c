#include "job/process/address_record.h"

#include "base/error.h"
#include "base/hash.h"
#include "job/machine/hardware.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t inode_of(const char *path) {
    struct stat file;
    return stat(path, &file) ? 0 : file.st_ino;
}

uint64_t own_machine_id(void) {
    char boot[64] = "", host[HOST_NAME_MAX + 1] = "";
    int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    /* Without /proc no other process is within reach. */
    uint64_t hash = file >= 0 && read(file, boot, sizeof boot - 1) > 0 ? 0 : job.key;
    if (file >= 0) close(file);
    gethostname(host, sizeof host - 1);
    hash = hash_text(hash_text(hash, boot), host);
    hash = hash_number(hash, inode_of("/proc/self/ns/pid"));
    hash = hash_number(hash, inode_of("/proc/self/ns/net"));
    hash = hash_number(hash, inode_of("/proc/self/ns/user"));
    hash = hash_number(hash, geteuid());
    int pretended_host = job.host_count == 1 ? hardware_host_of(job.rank) : 0;
    return hash_number(hash, (uint64_t)pretended_host);
}

struct address_record address_record_of_self(void) {
    const struct network_address *own = process_address(job.rank);
    struct stat memory = {0};
    fstat(node_memory_file, &memory);
    struct address_record record = {.identity = {job.key, job.rank},
                                    .machine = own_machine_id(),
                                    .secret = {node_memory->secret[0], node_memory->secret[1]},
                                    .host = hardware_host_of(job.rank),
                                    .pid = getpid(),
                                    .memory_file = node_memory_file,
                                    .memory_inode = memory.st_ino,
                                    .address_size = own->length ? (uint32_t)address_size(own) : 0};
    gethostname(record.host_name, sizeof record.host_name - 1);
    return record;
}

struct path {
    char text[48];
};

static struct path memory_path(const struct address_record *record) {
    struct path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/fd/%d", record->pid, record->memory_file);
    return path;
}

/* Unlike a signal, this is fooled neither by a zombie nor by a new process with the same number. */
bool record_is_alive(const struct address_record *record) {
    return inode_of(memory_path(record).text) == record->memory_inode;
}

int record_map_memory(const struct address_record *record, struct node_header **memory, int *file) {
    struct path path = memory_path(record);
    errno = ESRCH;
    *file = record_is_alive(record) ? open(path.text, O_RDWR | O_CLOEXEC) : -1;
    if (*file < 0)
        return error_new(MPI_ERR_OTHER, "cannot open the shared memory of the other job, %s: %s",
                         path.text, strerror(errno));
    int error = node_memory_map(*file, memory);
    if (error) close(*file);
    return error;
}
