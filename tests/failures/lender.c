/* A rank lends its buffer to a broadcast, gives up at a revocation, and overwrites the buffer. A
 * late reader must not take that for the result. */
#include "support/check.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { BYTES = 1 << 20, LENDER = 0, READER = 1, REVOKER = 2 };

int main(void) {
    test_start();
    char *data;
    _Atomic int *has_left;
    MPI_Comm comm;
    MPI_Win window;
    MPI_Win_allocate_shared(sizeof *has_left, 1, MPI_INFO_NULL, WORLD, &has_left, &window);
    *has_left = 0;
    MPI_Win_shared_query(window, LENDER, &(MPI_Aint){0}, &(int){0}, &has_left);
    MPI_Alloc_mem(BYTES, MPI_INFO_NULL, &data);
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int i = 0; i < 20; i++) MPI_Bcast(data, BYTES, MPI_BYTE, LENDER, comm);
    memset(data, world_rank == LENDER, BYTES);
    MPI_Barrier(WORLD);
    if (world_rank == REVOKER) usleep(200000), MPIX_Comm_revoke(comm);
    while (world_rank == READER && !*has_left) usleep(1000);
    int class, error = MPI_Bcast(data, BYTES, MPI_BYTE, LENDER, comm);
    MPI_Error_class(error, &class);
    EXPECT(class == MPIX_ERR_REVOKED || (!error && *data == 1 && data[BYTES - 1] == 1));
    memset(data, 2, BYTES);
    if (world_rank == LENDER) *has_left = 1;
    MPI_Comm_free(&comm);
    MPI_Win_free(&window);
    MPI_Free_mem(data);
    return test_finish();
}
