/* A new working directory for a test's files, and ways to look at them without MPI. */
#pragma once

#include "support/check.h"

#define OK(call) EXPECT_EQUAL(call, MPI_SUCCESS)

enum { TEMPORARY = MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_DELETE_ON_CLOSE };

/* If TEST_NFS names a kind's folder in testbed/with-nfs, even and odd ranks get there through
 * different clients. */
void scratch_enter(void);

/* Fails if any file is left. */
void scratch_leave(void);

MPI_File open_file(MPI_Comm comm, const char *name, int amode);
void set_hint(MPI_File file, const char *key, int value);

/* Gives each rank every world_size-th run of `run` ints. */
void deal_ints(MPI_File file, int run);

/* These go past any client. The first gives the number of bytes that it found. */
int64_t posix_read(const char *name, void *bytes, int64_t capacity);
void posix_replace(const char *name, const void *bytes, int64_t length);

int count_of(const MPI_Status *status, MPI_Datatype type);
