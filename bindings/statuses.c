/* Where C finds Fortran's MPI_STATUS_IGNORE and its like. The Fortran library sets these, and until
 * it does they equal no status that a program can pass. */
#include "api/arguments.h"

static MPI_F08_status unused;

EXPORTED MPI_Fint *MPI_F_STATUS_IGNORE = &unused.MPI_SOURCE;
EXPORTED MPI_Fint *MPI_F_STATUSES_IGNORE = &unused.MPI_SOURCE;
EXPORTED MPI_F08_status *MPI_F08_STATUS_IGNORE = &unused;
EXPORTED MPI_F08_status *MPI_F08_STATUSES_IGNORE = &unused;
