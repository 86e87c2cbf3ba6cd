/* What Intel MPI's Fortran library needs beyond MPICH's. It binds to all of it when it is loaded,
 * and Intel's compiler wrappers link it into C programs too. */
#include "foreign/translate.h"

/* The common blocks of mpif.h, and pointers that MPICH's library sets for itself. A Fortran
 * program's own take the place of these. */
EXPORTED struct {
    int bottom, in_place;
    struct foreign_status status_ignore;
} mpipriv1_;
EXPORTED struct {
    struct foreign_status statuses_ignore;
    int errcodes_ignore;
} mpipriv2_;
EXPORTED struct { char argvs_null, argv_null; } mpiprivc_;
EXPORTED int mpifcmb5_, mpifcmb9_, mpifcmba_;

EXPORTED void *MPIR_F_MPI_BOTTOM = &mpipriv1_.bottom;
EXPORTED void *MPIR_F_MPI_IN_PLACE = &mpipriv1_.in_place;
EXPORTED int *MPI_F_STATUS_IGNORE = (void *)&mpipriv1_.status_ignore;
EXPORTED int *MPI_F_STATUSES_IGNORE = (void *)&mpipriv2_.statuses_ignore;
EXPORTED void *MPI_F_ERRCODES_IGNORE = &mpipriv2_.errcodes_ignore;
EXPORTED void *MPI_F_ARGVS_NULL = &mpiprivc_.argvs_null;
EXPORTED void *MPIR_F_MPI_UNWEIGHTED = &mpifcmb5_;
EXPORTED void *MPIR_F_MPI_WEIGHTS_EMPTY = &mpifcmb9_;
EXPORTED void *MPIR_F_MPI_BUFFER_AUTOMATIC = &mpifcmba_;
EXPORTED const int MPII_F_TRUE = 1, MPII_F_FALSE = 0;

/* The loader has already set the pointers above. MPICH's Fortran library has a function of this
 * name too, which must still run if this one hides it. */
EXPORTED void mpirinitf_(void) { sentinels_initialize_for(__builtin_return_address(0)); }

EXPORTED void *impi_malloc(size_t bytes) { return malloc(bytes); }
EXPORTED void *impi_realloc(void *memory, size_t bytes) { return realloc(memory, bytes); }
EXPORTED void impi_free(void *memory) { free(memory); }

/* mpi_f08's operations take the same arguments as C's. */
EXPORTED void MPII_Op_set_f08(int op) {}

EXPORTED int MPIR_Err_create_code(int last_code, int is_fatal, const char *call, int line,
                                  int class, ...) {
    return error_new(error_class_from_foreign(class), "the Fortran binding failed");
}

EXPORTED int MPIR_Err_return_comm(void *comm, const char *call, int code) {
    return raise_to_foreign(call, code_from_foreign(code));
}
