/* Reading and writing another rank's own memory. */
#include "transport/shm/shm.h"

#include <errno.h>

/* The kernel stops a little short of 2 GiB. */
enum { BYTES_PER_CALL = 1024 * MIB };

static bool copy(struct link *link, enum cma_direction direction, struct iovec local,
                 const struct iovec *remote, int remote_count) {
    ssize_t copied = (direction == CMA_READ ? process_vm_readv : process_vm_writev)(
        link->peer->pid, &local, 1, remote, (unsigned long)remote_count, 0);
    if (copied < 0 && errno != EFAULT) link->is_cma_denied = true;
    return copied == (ssize_t)local.iov_len;
}

/* If the ranks run in different pid namespaces, the peer's pid means some other process here. */
static bool is_really_the_peer(struct link *link) {
    struct job theirs;
    struct identity expected = process_identity(link->rank);
    struct iovec remote = {(void *)shm_rank_of(link->process)->job_address, sizeof theirs};
    return copy(link, CMA_READ, (struct iovec){&theirs, sizeof theirs}, &remote, 1) &&
           theirs.key == expected.job_key && theirs.rank == expected.rank;
}

bool cma_copy(struct link *link, enum cma_direction direction, struct iovec local,
              const struct iovec *remote, int remote_count) {
    if (!link->is_pid_checked) link->is_cma_denied = !is_really_the_peer(link);
    link->is_pid_checked = true;
    return !link->is_cma_denied && copy(link, direction, local, remote, remote_count);
}

static bool copy_run(struct link *link, enum cma_direction direction, char *own, uint64_t address,
                     int64_t bytes) {
    for (int64_t done = 0; done < bytes; done += BYTES_PER_CALL) {
        struct iovec local = {own + done, (size_t)min64(bytes - done, BYTES_PER_CALL)};
        struct iovec remote = {(void *)(address + (uint64_t)done), local.iov_len};
        if (!cma_copy(link, direction, local, &remote, 1)) return false;
    }
    return true;
}

bool cma_read(struct link *link, void *to, uint64_t address, int64_t bytes) {
    if (!copy_run(link, CMA_READ, to, address, bytes)) return false;
    link->traffic->fetched += (uint64_t)bytes;
    return true;
}

bool cma_write(struct link *link, const void *from, uint64_t address, int64_t bytes) {
    return copy_run(link, CMA_WRITE, (char *)from, address, bytes);
}
