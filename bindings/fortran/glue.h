/* What the generated functions use. */
#pragma once

#include "callbacks.h"
#include "handles.h"
#include "sections.h"
#include "sentinels.h"
#include "text.h"

#include <limits.h>

/* The body behind both MPI_X and PMPI_X. */
#define SHARED static NOINLINE

/* The linker gives this warning. mpif.h could do so only by declaring the procedure, and then no
 * source that includes it could define one. */
#define REMOVED(symbol, name, successor)                                                           \
    __asm__(".pushsection .gnu.warning." #symbol "\n"                                              \
            ".string \"" #name " is deprecated: MPI 3.0 removed it; use " #successor "\"\n"        \
            ".popsection")

static inline int raise_refusal(const char *call, void *owner, int cause) {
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

/* Raises the error of a conversion that failed. */
static inline int refuse(const char *call, void *owner, int cause) {
    return code_from_standard(raise_refusal(call, handle_to_standard(owner), cause));
}

static inline struct comm_shape shape_of(const int *comm) {
    return tutti_private_comm_shape(handle_to_standard(handle_from_fortran(MPI_Comm, *comm)));
}

static inline bool is_root(const int *comm, const int *root) {
    return shape_of(comm).rank == *root;
}

/* The caller frees the result. A negative count is left to the C call's complaint. */
static inline int addresses_from_fortran(const int *values, int count, MPI_Aint **addresses) {
    if (count > 0 && !(*addresses = calloc((size_t)count, sizeof **addresses)))
        return MPI_ERR_NO_MEM;
    for (int i = 0; i < count; i++) (*addresses)[i] = values[i];
    return MPI_SUCCESS;
}

/* The procedures that only Fortran has. */

/* It is enough that the compiler cannot see into the call. */
static inline void fortran_f_sync_reg(void *buffer) { (void)buffer; }

static inline int fortran_sizeof(const struct descriptor *variable, int *size) {
    *size = (int)variable->element_bytes;
    return MPI_SUCCESS;
}
