/* Attributes and their keys. MPI-1's calls use INTEGERs where the later ones use address-sized
 * integers. */
#include "callbacks.h"

#include "exported.h"
#include "handles.h"

#include <stdbool.h>

typedef void copy_procedure(int *owner, int *keyval, void *state, void *value, void *copy,
                            int *flag, int *error);
typedef void delete_procedure(int *owner, int *keyval, void *value, void *state, int *error);

/* The predefined procedures, which programs may also call. */

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
EXPORTED void mpi_null_copy_fn_(int *owner, int *keyval, void *state, void *value, void *copy,
                                int *flag, int *error) {
    *flag = *error = 0;
}

EXPORTED void mpi_dup_fn_(int *owner, int *keyval, void *state, void *value, void *copy, int *flag,
                          int *error) {
    *(int *)copy = *(int *)value;
    *flag = 1;
    *error = MPI_SUCCESS;
}

EXPORTED void mpi_comm_dup_fn_(int *owner, int *keyval, void *state, void *value, void *copy,
                               int *flag, int *error) {
    *(MPI_Aint *)copy = *(MPI_Aint *)value;
    *flag = 1;
    *error = MPI_SUCCESS;
}

EXPORTED void mpi_null_delete_fn_(int *owner, int *keyval, void *value, void *state, int *error) {
    *error = MPI_SUCCESS;
}
#pragma GCC diagnostic pop

ALIAS(mpi_comm_null_copy_fn_, mpi_null_copy_fn_);
ALIAS(mpi_type_null_copy_fn_, mpi_null_copy_fn_);
ALIAS(mpi_win_null_copy_fn_, mpi_null_copy_fn_);
ALIAS(mpi_type_dup_fn_, mpi_comm_dup_fn_);
ALIAS(mpi_win_dup_fn_, mpi_comm_dup_fn_);
ALIAS(mpi_comm_null_delete_fn_, mpi_null_delete_fn_);
ALIAS(mpi_type_null_delete_fn_, mpi_null_delete_fn_);
ALIAS(mpi_win_null_delete_fn_, mpi_null_delete_fn_);

/* C's constant copies a value as it is, so one that C set stays a pointer. */
static void *copier_for_c(callback_function *function) {
    copy_procedure *given = (copy_procedure *)function;
    bool duplicates = given == mpi_dup_fn_ || given == mpi_comm_dup_fn_ ||
                      given == mpi_type_dup_fn_ || given == mpi_win_dup_fn_;
    return duplicates ? (void *)MPI_COMM_DUP_FN : (void *)function;
}

/* An integer of the size that the caller's language uses. */
union word {
    int narrow;
    MPI_Aint wide;
};

static bool is_narrow(const struct attribute_call *call) {
    return call->caller->language == ATTRIBUTE_FORTRAN_INTEGER;
}

static union word word_for(const struct attribute_call *call, MPI_Aint value) {
    return is_narrow(call) ? (union word){.narrow = (int)value} : (union word){.wide = value};
}

static int copy_attribute(const struct attribute_call *call, MPI_Aint *copy, int *is_copied) {
    int owner = handle_for_callback(call->owner), key = call->key, error = MPI_SUCCESS;
    union word state = word_for(call, (MPI_Aint)call->extra_state);
    union word value = word_for(call, call->value), result = word_for(call, 0);
    ((copy_procedure *)call->function)(&owner, &key, &state, &value, &result, is_copied, &error);
    *copy = is_narrow(call) ? result.narrow : result.wide;
    return code_to_standard(error);
}

static int delete_attribute(const struct attribute_call *call) {
    int owner = handle_for_callback(call->owner), key = call->key, error = MPI_SUCCESS;
    union word state = word_for(call, (MPI_Aint)call->extra_state);
    union word value = word_for(call, call->value);
    ((delete_procedure *)call->function)(&owner, &key, &value, &state, &error);
    return code_to_standard(error);
}

static int adopt_key(int error, const int *keyval, enum attribute_language language) {
    static const struct caller callers[] = {
        [ATTRIBUTE_FORTRAN_INTEGER] = {.language = ATTRIBUTE_FORTRAN_INTEGER,
                                       .copy_attribute = copy_attribute,
                                       .delete_attribute = delete_attribute},
        [ATTRIBUTE_FORTRAN_ADDRESS] = {.language = ATTRIBUTE_FORTRAN_ADDRESS,
                                       .copy_attribute = copy_attribute,
                                       .delete_attribute = delete_attribute},
    };
    if (!error) tutti_private_keyval_set_caller(*keyval, &callers[language]);
    return error;
}

int fortran_keyval_create(callback_function *on_copy, callback_function *on_delete, int *keyval,
                          int state) {
    int error = C_CALL(MPI_Keyval_create)(copier_for_c(on_copy), (void *)on_delete, keyval,
                                          (void *)(MPI_Aint)state);
    return adopt_key(error, keyval, ATTRIBUTE_FORTRAN_INTEGER);
}

int fortran_comm_create_keyval(callback_function *on_copy, callback_function *on_delete,
                               int *keyval, MPI_Aint state) {
    int error = C_CALL(MPI_Comm_create_keyval)(copier_for_c(on_copy), (void *)on_delete, keyval,
                                               (void *)state);
    return adopt_key(error, keyval, ATTRIBUTE_FORTRAN_ADDRESS);
}

int fortran_type_create_keyval(callback_function *on_copy, callback_function *on_delete,
                               int *keyval, MPI_Aint state) {
    int error = C_CALL(MPI_Type_create_keyval)(copier_for_c(on_copy), (void *)on_delete, keyval,
                                               (void *)state);
    return adopt_key(error, keyval, ATTRIBUTE_FORTRAN_ADDRESS);
}

int fortran_win_create_keyval(callback_function *on_copy, callback_function *on_delete, int *keyval,
                              MPI_Aint state) {
    int error = C_CALL(MPI_Win_create_keyval)(copier_for_c(on_copy), (void *)on_delete, keyval,
                                              (void *)state);
    return adopt_key(error, keyval, ATTRIBUTE_FORTRAN_ADDRESS);
}

int fortran_attr_put(MPI_Comm comm, int keyval, int value) {
    return c_set_attr(ATTRIBUTE_OF_COMM, handle_to_standard(comm), keyval, value,
                      ATTRIBUTE_FORTRAN_INTEGER);
}

int fortran_attr_get(MPI_Comm comm, int keyval, int *value, int *flag) {
    MPI_Aint wide = 0;
    int error = fortran_comm_get_attr(comm, keyval, &wide, flag);
    if (!error && *flag) *value = (int)wide;
    return error;
}

static int set(enum attribute_owner kind, void *owner, int keyval, MPI_Aint value) {
    return c_set_attr(kind, handle_to_standard(owner), keyval, value, ATTRIBUTE_FORTRAN_ADDRESS);
}

static int get(enum attribute_owner kind, void *owner, int keyval, MPI_Aint *value, int *flag) {
    return c_get_attr(kind, handle_to_standard(owner), keyval, value, flag,
                      ATTRIBUTE_FORTRAN_ADDRESS);
}

int fortran_comm_set_attr(void *owner, int keyval, MPI_Aint value) {
    return set(ATTRIBUTE_OF_COMM, owner, keyval, value);
}

int fortran_type_set_attr(void *owner, int keyval, MPI_Aint value) {
    return set(ATTRIBUTE_OF_DATATYPE, owner, keyval, value);
}

int fortran_win_set_attr(void *owner, int keyval, MPI_Aint value) {
    return set(ATTRIBUTE_OF_WINDOW, owner, keyval, value);
}

int fortran_comm_get_attr(void *owner, int keyval, MPI_Aint *value, int *flag) {
    return get(ATTRIBUTE_OF_COMM, owner, keyval, value, flag);
}

int fortran_type_get_attr(void *owner, int keyval, MPI_Aint *value, int *flag) {
    return get(ATTRIBUTE_OF_DATATYPE, owner, keyval, value, flag);
}

int fortran_win_get_attr(void *owner, int keyval, MPI_Aint *value, int *flag) {
    return get(ATTRIBUTE_OF_WINDOW, owner, keyval, value, flag);
}
