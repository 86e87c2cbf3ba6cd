/* The common blocks of Open MPI's mpif.h and modules. */
#include "fortran/sentinels.h"

#include "foreign/sentinel_copies.h"
#include "foreign/translate.h"

EXPORTED int mpi_fortran_bottom_, mpi_fortran_in_place_, mpi_fortran_errcodes_ignore_,
    mpi_fortran_unweighted_, mpi_fortran_weights_empty_;
EXPORTED struct foreign_status mpi_fortran_status_ignore_, mpi_fortran_statuses_ignore_;
EXPORTED char mpi_fortran_argv_null_, mpi_fortran_argvs_null_;

EXPORTED MPI_Fint *MPI_F_STATUS_IGNORE = (void *)&mpi_fortran_status_ignore_;
EXPORTED MPI_Fint *MPI_F_STATUSES_IGNORE = (void *)&mpi_fortran_statuses_ignore_;
EXPORTED MPI_F08_status *MPI_F08_STATUS_IGNORE = (void *)&mpi_fortran_status_ignore_;
EXPORTED MPI_F08_status *MPI_F08_STATUSES_IGNORE = (void *)&mpi_fortran_statuses_ignore_;

static bool is(enum sentinel sentinel, const void *block, const void *address) {
    return address == block || sentinel_is(sentinel, address);
}

void *sentinel_buffer(void *buffer) {
    if (is(SENTINEL_IN_PLACE, &mpi_fortran_in_place_, buffer)) return MPI_IN_PLACE;
    return is(SENTINEL_BOTTOM, &mpi_fortran_bottom_, buffer) ? MPI_BOTTOM : buffer;
}

void *sentinel_status(void *status) {
    bool is_ignored = status == &mpi_fortran_statuses_ignore_ ||
                      is(SENTINEL_STATUS_IGNORE, &mpi_fortran_status_ignore_, status);
    return is_ignored ? NULL : status;
}

int *sentinel_weights(int *weights) {
    if (is(SENTINEL_UNWEIGHTED, &mpi_fortran_unweighted_, weights))
        return (int *)FOREIGN_MPI_UNWEIGHTED;
    bool is_empty = is(SENTINEL_WEIGHTS_EMPTY, &mpi_fortran_weights_empty_, weights);
    return is_empty ? (int *)FOREIGN_MPI_WEIGHTS_EMPTY : weights;
}

int *sentinel_error_codes(int *codes) {
    return is(SENTINEL_ERRCODES_IGNORE, &mpi_fortran_errcodes_ignore_, codes) ? NULL : codes;
}

bool sentinel_is_no_arguments(const char *texts) {
    return texts == &mpi_fortran_argvs_null_ ||
           is(SENTINEL_NO_ARGUMENTS, &mpi_fortran_argv_null_, texts);
}
