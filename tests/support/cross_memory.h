#pragma once

#include "support/check.h"

#include <sys/uio.h>
#include <unistd.h>

/* Whether one rank may read another's memory, which some kernels and containers forbid. Collective.
 */
static inline bool rank_may_read(int reader, int owner) {
    char byte = 0;
    struct {
        pid_t process;
        struct iovec place;
    } source = {getpid(), {&byte, 1}};
    MPI_Bcast(&source, sizeof source, MPI_BYTE, owner, WORLD);
    int may_read =
        process_vm_readv(source.process, &(struct iovec){&byte, 1}, 1, &source.place, 1, 0) == 1;
    MPI_Bcast(&may_read, 1, MPI_INT, reader, WORLD);
    return may_read;
}
