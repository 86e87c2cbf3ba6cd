/* Says which library runs it. With an argument it only does that, so that MPICH need not start. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length, size, sum;
    MPI_Get_library_version(version, &length);
    if (argc > 1) return printf("%.5s\n", version) < 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&size, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("%.5s %d\n", version, sum);
    return MPI_Finalize();
}
