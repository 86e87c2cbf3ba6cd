/* The values that only MPICH's ABI translates, or translates in a way of its own. */
#include "foreign/translate.h"

/* Each of these variables holds the standard ABI's constant, which so needs no translation. */
static int *const unweighted = MPI_UNWEIGHTED, *const weights_empty = MPI_WEIGHTS_EMPTY;
static const MPI_T_pvar_handle all_handles = MPI_T_PVAR_ALL_HANDLES;
EXPORT_AS("MPI_UNWEIGHTED", exported_unweighted, unweighted);
EXPORT_AS("MPI_WEIGHTS_EMPTY", exported_weights_empty, weights_empty);
EXPORT_AS("MPI_T_PVAR_ALL_HANDLES", exported_all_handles, all_handles);

/* Errors return, and MPICH's C++ library then throws them. */
__attribute__((constructor)) static void define_throwing_handler(void) {
    errhandler_define_extra(MPIR_ERRORS_THROW_EXCEPTIONS, NULL, NULL);
}

/* The program's own codes follow MPI_ERR_LASTCODE, so the numbers from there on are rotated. */
static int rotate_code(int code, int64_t steps) {
    int64_t count = (int64_t)INT_MAX + 1 - MPI_ERR_LASTCODE;
    return (int)(MPI_ERR_LASTCODE + (code - MPI_ERR_LASTCODE + steps + count) % count);
}

int code_from_foreign(int code) {
    if (code < MPI_ERR_LASTCODE) return error_class_from_foreign(code);
    return rotate_code(code, MPI_ERR_LASTCODE - FOREIGN_MPI_ERR_LASTCODE);
}

int code_to_foreign(int code) {
    if (code < MPI_ERR_LASTCODE) return error_class_to_foreign(code);
    return rotate_code(code, FOREIGN_MPI_ERR_LASTCODE - MPI_ERR_LASTCODE);
}

void buffer_export(void *buffer_address) {
    void **buffer = buffer_address;
    if (*buffer == MPI_BUFFER_AUTOMATIC) *buffer = (void *)(intptr_t)FOREIGN_MPI_BUFFER_AUTOMATIC;
}

void *event_object_import(int event_index, const int *object, MPI_Comm *native) {
    int bind = MPI_T_BIND_NO_OBJECT;
    tutti_MPI_T_event_get_info(event_index, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
                               NULL, &bind);
    if (!object || bind != MPI_T_BIND_MPI_COMM) return NULL;
    *native = comm_from_foreign(*object);
    return native;
}

/* MPICH's MPI_COMM_DUP_FN and its like. */
EXPORTED int MPIR_Dup_fn(int owner, int keyval, void *extra_state, void *value, void *copy,
                         int *is_copied) {
    *(void **)copy = value;
    *is_copied = true;
    return MPI_SUCCESS;
}

void *copier_from_foreign(void *function) {
    return function == (void *)MPIR_Dup_fn ? (void *)MPI_COMM_DUP_FN : function;
}
