/* Extensions that must exist, because programs and libraries bind to them when they are loaded. */
#pragma once

#include "foreign/translate.h"

static inline int refuse_extension(const char *call, void *comm) {
    int error = error_new(MPI_ERR_UNSUPPORTED_OPERATION, "Tutti does not have this extension");
    return code_to_foreign(error_raise(call, handle_lookup((handle_t)comm, HANDLE_COMM), error));
}

#define UNSUPPORTED(name)                                                                          \
    PROCEDURE(int, name, void) { return refuse_extension(#name, NULL); }
#define UNSUPPORTED_ON_COMM(name)                                                                  \
    PROCEDURE(int, name, foreign_handle comm) {                                                    \
        return refuse_extension(#name, comm_from_foreign(comm));                                   \
    }
