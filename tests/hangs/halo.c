/* A library that calls MPI for its user. */
#include <mpi.h>

int halo_await(int source);

int halo_await(int source) {
    int word = 0;
    MPI_Recv(&word, 1, MPI_INT, source, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* at: library */
    return word;
}
