/* Reading another rank's own memory. */
#include "transport/shm/shm.h"

#include <errno.h>
#include <sys/uio.h>

static bool read_remote(struct link *link, void *to, uint64_t address, int64_t bytes) {
    for (int64_t done = 0; done < bytes;) {
        struct iovec local = {(char *)to + done, (size_t)(bytes - done)};
        struct iovec remote = {(void *)(address + (uint64_t)done), local.iov_len};
        ssize_t copied = process_vm_readv(link->peer->pid, &local, 1, &remote, 1, 0);
        if (copied < 0 && errno != EFAULT) link->is_pull_denied = true;
        if (copied <= 0) return false;
        done += copied;
    }
    return true;
}

/* If the ranks run in different pid namespaces, the peer's pid means some other process here. */
static bool is_really_the_peer(struct link *link) {
    struct job theirs;
    return read_remote(link, &theirs, link->peer->job_address, sizeof theirs) &&
           theirs.key == job.key && theirs.rank == link->rank;
}

bool shm_pull(struct link *link, void *to, uint64_t address, int64_t bytes) {
    if (!link->is_pid_checked) link->is_pull_denied = !is_really_the_peer(link);
    link->is_pid_checked = true;
    return !link->is_pull_denied && read_remote(link, to, address, bytes);
}
