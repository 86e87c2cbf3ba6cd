/* Functions that can fail return 0 or an MPI error code. Whoever first sees a fault describes it
 * with error_new; callers pass the code up unchanged, and set their outputs only on success. */
#pragma once

#include "base/basics.h"

#include <mpi.h>

/* Returns a code of the given class that carries a message in the user's terms. The entry point
 * adds the call and the rank. Only the latest hundred or so messages are kept. */
#define error_new(class, ...) error_known_nonzero(error_record(class, __VA_ARGS__))
#define error_no_memory(what) error_new(MPI_ERR_NO_MEM, "out of memory for %s", what)

COLD PRINTF_LIKE(2) int error_record(int class, const char *format, ...);

/* Puts "context: " before the code's message, if it has one. */
COLD void error_add_context(int code, const char *context);

/* The class of a predefined code or one from error_new; -1 for any other number. */
int error_class_of(int code);

/* The message given to error_new, or NULL if the code has none (any more). Hold the table
 * lock while using it. */
const char *error_message(int code);

/* Lets compilers and analysers drop the paths on which a new error would be success. */
static inline int error_known_nonzero(int code) {
    if (code == MPI_SUCCESS) __builtin_unreachable();
    return code;
}
