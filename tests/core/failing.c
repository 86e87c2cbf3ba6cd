/* Fails in the way that its argument names, on its last rank. */
#include "support/check.h"

#include <string.h>

int main(int argc, char **argv) {
    EXPECT_EQUAL(argc, 2);
    int size, class;
    if (!strcmp(argv[1], "early")) MPI_Comm_size(WORLD, &size);
    test_start();
    if (world_rank == world_size - 1) {
        if (!strcmp(argv[1], "rank")) MPI_Send(NULL, 0, MPI_INT, 7, 0, WORLD);
        if (!strcmp(argv[1], "abort")) MPI_Abort(MPI_COMM_SELF, 42);
        if (!strcmp(argv[1], "own")) {
            MPI_Add_error_class(&class);
            MPI_Add_error_string(class, "the mesh is tangled");
            MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ABORT);
            MPI_Comm_call_errhandler(WORLD, class);
        }
    }
    MPI_Barrier(WORLD);
    errors_return();
    test_finish();
    if (!strcmp(argv[1], "late")) MPI_Comm_size(WORLD, &size);
}
