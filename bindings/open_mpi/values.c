/* The values that only Open MPI's ABI translates, or translates in a way of its own. */
#include "foreign/translate.h"

/* The program's own codes follow MPI_ERR_LASTCODE. */
enum { CODE_SHIFT = MPI_ERR_LASTCODE - FOREIGN_MPI_ERR_LASTCODE };

static _Atomic int latest_codes[FOREIGN_MPI_ERR_LASTCODE];

int code_from_foreign(int code) {
    if (code < FOREIGN_MPI_ERR_LASTCODE) return error_class_from_foreign(code);
    return (int)min64((int64_t)code + CODE_SHIFT, INT_MAX);
}

static int class_to_foreign(int class) {
    return error_class_to_foreign(class == MPI_ERR_ERRHANDLER ? MPI_ERR_ARG : class);
}

/* Open MPI's calls return classes, so programs that were tested with it compare codes with them. */
int code_to_foreign(int code) {
    int class = error_class_of(code);
    if (class < 0 || class == MPI_ERR_LASTCODE)
        return code < MPI_ERR_LASTCODE ? error_class_to_foreign(code) : code - CODE_SHIFT;
    int theirs = class_to_foreign(class);
    if (code != class && theirs < FOREIGN_MPI_ERR_LASTCODE) latest_codes[theirs] = code;
    return theirs;
}

int latest_code_of(int class) {
    unsigned theirs = (unsigned)error_class_to_foreign(class);
    return (theirs < FOREIGN_MPI_ERR_LASTCODE ? latest_codes[theirs] : 0) ?: class;
}

int *weights_from_foreign(const int *weights) {
    if ((intptr_t)weights == FOREIGN_MPI_UNWEIGHTED) return MPI_UNWEIGHTED;
    return (intptr_t)weights == FOREIGN_MPI_WEIGHTS_EMPTY ? MPI_WEIGHTS_EMPTY : (int *)weights;
}

void *hints_export(MPI_Info hints) {
    char key[MPI_MAX_INFO_KEY];
    int count = 0;
    tutti_MPI_Info_get_nkeys(hints, &count);
    while (count-- && !tutti_MPI_Info_get_nthkey(hints, count, key))
        if (strlen(key) >= FOREIGN_MPI_MAX_INFO_KEY) tutti_MPI_Info_delete(hints, key);
    return handle_to_foreign(hints);
}

/* The predefined callbacks of attributes, which programs may also call. */

static int copy_nothing(void *owner, int keyval, void *state, void *value, void *copy, int *flag) {
    *flag = false;
    return MPI_SUCCESS;
}

static int copy_value(void *owner, int keyval, void *state, void *value, void *copy, int *flag) {
    *(void **)copy = value;
    *flag = true;
    return MPI_SUCCESS;
}

static int delete_nothing(void *owner, int keyval, void *value, void *state) { return MPI_SUCCESS; }

#define CALLBACKS(prefix)                                                                          \
    EXPORT_AS(#prefix "NULL_COPY_FN", prefix##null_copy, copy_nothing);                            \
    EXPORT_AS(#prefix "DUP_FN", prefix##dup, copy_value);                                          \
    EXPORT_AS(#prefix "NULL_DELETE_FN", prefix##null_delete, delete_nothing)

CALLBACKS(OMPI_C_MPI_);
CALLBACKS(OMPI_C_MPI_COMM_);
CALLBACKS(OMPI_C_MPI_TYPE_);
CALLBACKS(OMPI_C_MPI_WIN_);

/* A program that is not position-independent has its own address for each name. */
void *copier_from_foreign(void *function) {
    bool duplicates = function == OMPI_C_MPI_dup || function == OMPI_C_MPI_COMM_dup ||
                      function == OMPI_C_MPI_TYPE_dup || function == OMPI_C_MPI_WIN_dup;
    return duplicates ? (void *)MPI_COMM_DUP_FN : function;
}
