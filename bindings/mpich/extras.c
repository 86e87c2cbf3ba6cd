/* Procedures that the standard ABI lacks, or has in another form. */
#include "base/settings.h"
#include "foreign/translate.h"

/* A handle is its own integer form. */
#define CONVERSIONS(owner, type)                                                                   \
    PROCEDURE(int, MPI_##owner##_c2f, type handle) { return (int)handle; }                         \
    PROCEDURE(int, MPI_##owner##_toint, type handle) { return (int)handle; }                       \
    PROCEDURE(type, MPI_##owner##_f2c, int handle) { return handle; }                              \
    PROCEDURE(type, MPI_##owner##_fromint, int handle) { return handle; }

CONVERSIONS(Comm, int)
CONVERSIONS(Errhandler, int)
CONVERSIONS(File, foreign_file)
CONVERSIONS(Group, int)
CONVERSIONS(Info, int)
CONVERSIONS(Message, int)
CONVERSIONS(Op, int)
CONVERSIONS(Request, int)
CONVERSIONS(Session, int)
CONVERSIONS(Type, int)
CONVERSIONS(Win, int)

/* The standard's answer for a library that is not of the standard ABI. */
PROCEDURE(int, MPI_Abi_get_version, int *major, int *minor) {
    int error = tutti_MPI_Abi_get_version(major, minor);
    if (!error) *major = *minor = -1;
    return result_to_foreign(error);
}

/* MPICH's Fortran library announces gfortran's types, which are Tutti's too. */
PROCEDURE(int, MPI_Abi_set_fortran_info, int info) { return MPI_SUCCESS; }
PROCEDURE(int, MPI_Abi_set_fortran_booleans, int size, void *true_value, void *false_value) {
    return MPI_SUCCESS;
}

/* MPICH's extensions. */

PROCEDURE(int, MPIX_Delete_error_class, int class) { return foreign_MPI_Remove_error_class(class); }
PROCEDURE(int, MPIX_Delete_error_code, int code) { return foreign_MPI_Remove_error_code(code); }
PROCEDURE(int, MPIX_Delete_error_string, int code) { return foreign_MPI_Remove_error_string(code); }

/* Programs take any other answer, an error code too, for a yes. */
PROCEDURE(int, MPIX_Query_hip_support, void) { return false; }
PROCEDURE(int, MPIX_Query_ze_support, void) { return false; }

PROCEDURE(int, MPIX_GPU_query_support, int gpu_type, int *is_supported) {
    int error = check_pointer("is_supported", is_supported);
    if (error) return raise_to_foreign("MPIX_GPU_query_support", error);
    enum { GPU_CUDA };
    *is_supported = gpu_type == GPU_CUDA && settings_allow_cuda();
    return MPI_SUCCESS;
}
