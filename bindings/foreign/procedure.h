/* How a foreign ABI's library exports its procedures. */
#pragma once

#include "api/arguments.h"

/* mpi.h has taken the symbol's name in C, for another type. */
#define EXPORT_AS(symbol, alias_name, definition)                                                  \
    EXPORTED extern __typeof__(definition) alias_name __asm__(symbol)                              \
        __attribute__((alias(#definition)))

/* Exports a procedure under a name and its profiling form. */
#define ALSO_NAMED(symbol, name)                                                                   \
    EXPORT_AS(#symbol, plain_##symbol, foreign_##name);                                            \
    EXPORT_AS("P" #symbol, profiled_##symbol, foreign_##name)

/* Begins a procedure's definition. Its two symbols replace the standard ABI's, which are weak. The
 * library itself calls foreign_MPI_X, so a profiling tool sees only the program's calls. */
#define PROCEDURE(type, name, ...)                                                                 \
    type foreign_##name(__VA_ARGS__);                                                              \
    EXPORT_AS(#name, plain_##name, foreign_##name);                                                \
    EXPORT_AS("P" #name, profiled_##name, foreign_##name);                                         \
    type foreign_##name(__VA_ARGS__)
