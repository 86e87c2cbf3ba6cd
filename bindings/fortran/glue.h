/* What the generated functions use. */
#pragma once

#include "callbacks.h"
#include "handles.h"
#include "sections.h"
#include "sentinels.h"
#include "text.h"

#include <limits.h>
#include <string.h>

/* The body behind both MPI_X and PMPI_X. */
#define SHARED static NOINLINE

/* Raises the error of a conversion that failed. */
static inline int refuse(const char *call, void *owner, int cause) {
    if (cause == SECTION_HAS_GAPS)
        return tutti_private_raise(
            call, owner, MPI_ERR_BUFFER,
            "the array section has gaps, but this call needs contiguous memory");
    if (cause == SECTION_IS_TEMPORARY)
        return tutti_private_raise(call, owner, MPI_ERR_BUFFER,
                                   "gfortran passed a temporary copy, as it does for a%x, z%re or "
                                   "s(:)(i:j), but the buffer must outlive this call. Pass its "
                                   "first element, with a datatype that has the stride");
    return tutti_private_raise(call, owner, cause,
                               "out of memory for converting the Fortran arguments");
}

static inline struct comm_shape shape_of(const int *comm) {
    return tutti_private_comm_shape(handle_from_fortran(*comm));
}

static inline bool is_root(const int *comm, const int *root) {
    return shape_of(comm).rank == *root;
}

/* The procedures that only Fortran has. */

/* It is enough that the compiler cannot see into the call. */
static inline void fortran_f_sync_reg(void *buffer) { (void)buffer; }

static inline int fortran_sizeof(const struct descriptor *variable, int *size) {
    *size = (int)variable->element_bytes;
    return MPI_SUCCESS;
}

static inline int fortran_status_f2f08(const void *from, void *to) {
    memcpy(to, from, sizeof(MPI_Status));
    return MPI_SUCCESS;
}

static inline int fortran_status_f082f(const void *from, void *to) {
    return fortran_status_f2f08(from, to);
}
