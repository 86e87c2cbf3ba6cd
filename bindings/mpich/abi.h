/* The types of the MPICH ABI, and how this library exports its procedures. */
#pragma once

#include "api/arguments.h"

/* MPI_File is as wide as a pointer, but holds an integer handle like the others. */
typedef intptr_t mpich_file;

struct mpich_status {
    uint32_t count_low, count_high_and_cancelled;
    int MPI_SOURCE, MPI_TAG, MPI_ERROR;
};

/* The standard ABI has no such handle. Errors return, and MPICH's C++ library then throws them. */
#define MPIR_ERRORS_THROW_EXCEPTIONS ((MPI_Errhandler)0x3fb)

#include "mpich/generated.h"

/* mpi.h has taken the symbol's name in C, for another type. */
#define EXPORT_AS(symbol, alias_name, definition)                                                  \
    EXPORTED extern __typeof__(definition) alias_name __asm__(symbol)                              \
        __attribute__((alias(#definition)))

/* Begins a procedure's definition. Its two symbols replace the standard ABI's, which are weak. The
 * library itself calls mpich_MPI_X, so a profiling tool sees only the program's calls. */
#define PROCEDURE(type, name, ...)                                                                 \
    type mpich_##name(__VA_ARGS__);                                                                \
    EXPORT_AS(#name, plain_##name, mpich_##name);                                                  \
    EXPORT_AS("P" #name, profiled_##name, mpich_##name);                                           \
    type mpich_##name(__VA_ARGS__)
