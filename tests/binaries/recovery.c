/* Surviving a dead rank, with a foreign ABI's handles and error classes. */
#include "support/check.h"

#include <signal.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#else
/* MPICH's header lacks these. */
int MPIX_Comm_ack_failed(MPI_Comm comm, int num_to_ack, int *num_acked);
int MPIX_Comm_get_failed(MPI_Comm comm, MPI_Group *failedgrp);
int MPIX_Comm_is_revoked(MPI_Comm comm, int *flag);
#endif

int main(void) {
    test_start();
    errors_return();
    if (world_rank == 0) raise(SIGKILL);
    int flag = 3 + world_rank, count;
    MPI_Request request;
    MPI_Group failed;
    MPI_Comm survivors;
    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
    EXPECT_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED_PENDING, "has died");
    EXPECT_ERROR(MPIX_Comm_agree(WORLD, &flag), MPIX_ERR_PROC_FAILED, "acknowledged");
    EXPECT_EQUAL(flag, 4 & 5);
    EXPECT(!MPIX_Comm_get_failed(WORLD, &failed) && !MPI_Group_size(failed, &count) && count == 1);
    EXPECT(!MPIX_Comm_ack_failed(WORLD, 1, &count) && count == 1);
    EXPECT(!MPIX_Comm_revoke(WORLD) && !MPIX_Comm_is_revoked(WORLD, &flag) && flag);
    EXPECT_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED, "revoked");
    EXPECT(!MPIX_Comm_shrink(WORLD, &survivors) && !MPI_Barrier(survivors));
    EXPECT(!MPI_Comm_size(survivors, &count) && count == 2);
    EXPECT(!MPI_Comm_free(&survivors) && !MPI_Group_free(&failed) && !test_finish());
    puts("recovered");
    return 0;
}
