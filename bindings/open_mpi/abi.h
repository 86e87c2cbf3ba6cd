/* The types of Open MPI's ABI, and what foreign/translate.h needs of them. */
#pragma once

#include "foreign/procedure.h"

/* Handles are pointers here too, so procedures have the standard ABI's types for them. */
typedef void *foreign_handle, *foreign_file;

/* Fortran's is an array of integers, and may be aligned for no more. */
struct __attribute__((packed, aligned(4))) foreign_status {
    int MPI_SOURCE, MPI_TAG, MPI_ERROR, is_cancelled;
    int64_t bytes;
};

#include "open_mpi/generated.h"
#include "open_mpi/handles.h"

static inline bool status_is_ignored(const struct foreign_status *status) { return !status; }

static inline int64_t foreign_status_bytes(const struct foreign_status *status) {
    return status->bytes;
}

static inline bool foreign_status_is_cancelled(const struct foreign_status *status) {
    return status->is_cancelled;
}

static inline void foreign_status_set_bytes(struct foreign_status *status, int64_t bytes) {
    status->bytes = bytes;
}

static inline void foreign_status_set_cancelled(struct foreign_status *status, bool cancelled) {
    status->is_cancelled = cancelled;
}

/* MPI_BOTTOM and MPI_IN_PLACE have the standard ABI's values. */
static inline void *buffer_from_foreign(const void *buffer) { return (void *)buffer; }

int *weights_from_foreign(const int *weights);

/* Programs get an error's class for its code. This is the last code that a class stood for. */
int latest_code_of(int class);

/* Leaves out the keys that are too long for the program to ask for. */
void *hints_export(MPI_Info hints);

#define FOREIGN_NAME_SAFETY NULL /* there are no events */
