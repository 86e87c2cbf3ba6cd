/* The types of MPICH's ABI, and what foreign/translate.h needs of them. */
#pragma once

#include "foreign/procedure.h"
#include "mpich/sentinels.h"

typedef int foreign_handle;

/* MPI_File is as wide as a pointer, but holds an integer handle like the others. */
typedef intptr_t foreign_file;

struct foreign_status {
    uint32_t count_low, count_high_and_cancelled;
    int MPI_SOURCE, MPI_TAG, MPI_ERROR;
};

#include "mpich/generated.h"

#define handle_to_foreign handle_to_integer

static inline bool status_is_ignored(const struct foreign_status *status) {
    return (uintptr_t)status <= FOREIGN_MPI_STATUS_IGNORE ||
           sentinel_is(SENTINEL_STATUS_IGNORE, status);
}

static inline int64_t foreign_status_bytes(const struct foreign_status *status) {
    return (int64_t)(status->count_high_and_cancelled >> 1) << 32 | status->count_low;
}

static inline bool foreign_status_is_cancelled(const struct foreign_status *status) {
    return status->count_high_and_cancelled & 1;
}

static inline void foreign_status_set_bytes(struct foreign_status *status, int64_t bytes) {
    status->count_low = (uint32_t)bytes;
    status->count_high_and_cancelled =
        (uint32_t)(bytes >> 32) << 1 | foreign_status_is_cancelled(status);
}

static inline void foreign_status_set_cancelled(struct foreign_status *status, bool cancelled) {
    status->count_high_and_cancelled = (status->count_high_and_cancelled & ~1U) | cancelled;
}

static inline void *buffer_from_foreign(const void *buffer) {
    if ((intptr_t)buffer == FOREIGN_MPI_IN_PLACE) return MPI_IN_PLACE;
    if ((intptr_t)buffer == FOREIGN_MPI_BUFFER_AUTOMATIC) return MPI_BUFFER_AUTOMATIC;
    return sentinel_translate_buffer(buffer);
}

void buffer_export(void *buffer_address);
void *event_object_import(int event_index, const int *object, MPI_Comm *native);

#define FOREIGN_NAME_SAFETY cb_safety_to_foreign
