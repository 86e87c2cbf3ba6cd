/* The fields of MPI_Status that the standard leaves to the library. */
#pragma once

#include "base/basics.h"

#include <mpi.h>
#include <string.h>

static inline int64_t status_bytes(const MPI_Status *status) {
    int64_t bytes;
    memcpy(&bytes, status->MPI_internal, sizeof bytes);
    return bytes;
}

static inline void status_set_bytes(MPI_Status *status, int64_t bytes) {
    memcpy(status->MPI_internal, &bytes, sizeof bytes);
}

static inline bool status_is_cancelled(const MPI_Status *status) { return status->MPI_internal[2]; }

static inline void status_set_cancelled(MPI_Status *status, bool cancelled) {
    status->MPI_internal[2] = cancelled;
}

/* Leaves MPI_ERROR alone, as the standard asks. `status` may be MPI_STATUS_IGNORE. */
static inline void status_set(MPI_Status *status, int source, int tag, int64_t bytes) {
    if (status == MPI_STATUS_IGNORE) return;
    status->MPI_SOURCE = source;
    status->MPI_TAG = tag;
    status_set_bytes(status, bytes);
    status_set_cancelled(status, false);
}
