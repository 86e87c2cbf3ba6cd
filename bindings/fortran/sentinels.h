/* Fortran's MPI_IN_PLACE and its like are variables in common blocks, known by their addresses. */
#pragma once

#include "exported.h"

#include <mpi.h>
#include <stdbool.h>

/* common.inc has the same order. Compiled programs depend on it. */
struct sentinels {
    int bottom, in_place, buffer_automatic, unweighted, weights_empty, errcodes_ignore;
    char argv_null[4], argvs_null[4];
};

extern EXPORTED struct sentinels tutti_sentinels_;
extern EXPORTED MPI_Status tutti_statuses_[2], tutti_f08_statuses_[2];

/* The blocks as one program or library sees them. */
struct sentinel_blocks {
    const struct sentinels *sentinels;
    const MPI_Status *statuses, *f08_statuses;
};

/* nonshared/announce.c calls these, from within compiled programs. */
EXPORTED void tutti_sentinels_attach(const struct sentinel_blocks *blocks);
EXPORTED void tutti_sentinels_detach(const struct sentinel_blocks *blocks);

/* Each gives C's constant for a sentinel, and any other argument as it is. */
void *sentinel_buffer(void *buffer);
void *sentinel_status(void *status);
int *sentinel_weights(int *weights);
int *sentinel_error_codes(int *codes);

/* MPI_ARGV_NULL or MPI_ARGVS_NULL. */
bool sentinel_is_no_arguments(const char *texts);

/* The MPI_BUFFER_AUTOMATIC that the program last passed. */
void *sentinel_automatic_buffer(void);
