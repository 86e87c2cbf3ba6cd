/* What tests that are MPI programs share. */
#pragma once

#include "support/expect.h"

#include <mpi.h>

#define WORLD MPI_COMM_WORLD

extern int world_rank, world_size;

void test_start(void);
int test_finish(void); /* returns the exit code */

/* Makes errors on MPI_COMM_WORLD and MPI_COMM_SELF return, for EXPECT_ERROR. */
void errors_return(void);

/* The call fails with this class, and its message contains `words`. */
#define EXPECT_ERROR(call, class, words) expect_error(call, class, words, __FILE__, __LINE__)
void expect_error(int code, int class, const char *words, const char *file, int line);
