/* Rank 1 dies while it holds the lock file. Under --with-ft, rank 0 must not wait for ever. */
#include "io/imitation.h"
#include "io/scratch.h"

#include <glob.h>
#include <unistd.h>

int main(void) {
    test_start();
    errors_return();
    scratch_enter();
    MPI_File file = open_file(WORLD, "data", TEMPORARY);
    imitation_dies_at_write = world_rank == 1;
    if (world_rank == 0) EXPECT_ERROR(MPI_Barrier(WORLD), MPIX_ERR_PROC_FAILED, "has died");
    EXPECT_ERROR(MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE),
                 MPIX_ERR_PROC_FAILED, "locked");
    EXPECT_ERROR(MPI_File_close(&file), MPIX_ERR_PROC_FAILED, "has died");
    glob_t left;
    EXPECT(!glob(".tutti-lock-*", 0, NULL, &left) && !unlink(left.gl_pathv[0]));
    globfree(&left);
    scratch_leave();
    return test_finish();
}
