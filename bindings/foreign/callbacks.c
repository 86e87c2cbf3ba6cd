/* Calling a C program's callbacks with a foreign ABI's handles, statuses and codes. */
#include "core/generalized.h"
#include "foreign/translate.h"

typedef int copy_function(foreign_handle owner, int keyval, void *extra_state, void *value,
                          void *copy, int *is_copied);
typedef int delete_function(foreign_handle owner, int keyval, void *value, void *extra_state);
typedef void reduce_function(void *in, void *inout, void *length, foreign_handle *datatype);
typedef void error_function(void *owner, int *code, ...);

static int copy_attribute(const struct attribute_call *call, MPI_Aint *copy, int *is_copied) {
    void *value = NULL;
    int code = ((copy_function *)call->function)(handle_to_foreign(call->owner), call->key,
                                                 call->extra_state, (void *)call->value, &value,
                                                 is_copied);
    *copy = (MPI_Aint)value;
    return code_from_foreign(code);
}

static int delete_attribute(const struct attribute_call *call) {
    return code_from_foreign(((delete_function *)call->function)(
        handle_to_foreign(call->owner), call->key, (void *)call->value, call->extra_state));
}

static void reduce(const struct caller *caller, callback_function *function, void *in, void *inout,
                   void *length, MPI_Datatype datatype) {
    ((reduce_function *)function)(in, inout, length,
                                  &(foreign_handle){handle_to_foreign(datatype)});
}

/* On a little-endian machine a pointer to a wide handle is also a pointer to a narrow one. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "MPICH's ABI needs little-endian");

static int handle_error(const struct caller *caller, callback_function *function, void *owner,
                        int code) {
    int theirs = code_to_foreign(code);
    ((error_function *)function)(&(foreign_file){handle_to_foreign(owner)}, &theirs);
    return theirs == code_to_foreign(code) ? code : code_from_foreign(theirs);
}

const struct caller foreign_caller = {.copy_attribute = copy_attribute,
                                      .delete_attribute = delete_attribute,
                                      .reduce = reduce,
                                      .handle_error = handle_error,
                                      .name_safety = FOREIGN_NAME_SAFETY};

/* Generalized requests. */

struct generalized {
    callback_function *query, *release, *cancel;
    void *extra_state;
    bool is_fortran; /* everything by reference, and the code through a last argument */
};

static int query_generalized(void *state, MPI_Status *native) {
    const struct generalized *own = state;
    if (!own->query) return MPI_SUCCESS;
    struct foreign_status status = {.MPI_SOURCE = rank_to_foreign(native->MPI_SOURCE),
                                    .MPI_TAG = tag_to_foreign(native->MPI_TAG)};
    int code = MPI_SUCCESS;
    if (own->is_fortran)
        ((void (*)(void *, void *, int *))own->query)(own->extra_state, &status, &code);
    else
        code = ((int (*)(void *, void *))own->query)(own->extra_state, &status);
    status_import_count(&status, native);
    native->MPI_SOURCE = rank_from_foreign(status.MPI_SOURCE);
    native->MPI_TAG = tag_from_foreign(status.MPI_TAG);
    if (status.MPI_ERROR) native->MPI_ERROR = code_from_foreign(status.MPI_ERROR);
    return code_from_foreign(code);
}

static int release_generalized(void *state) {
    struct generalized own = *(struct generalized *)state;
    free(state);
    int code = MPI_SUCCESS;
    if (own.release && own.is_fortran)
        ((void (*)(void *, int *))own.release)(own.extra_state, &code);
    else if (own.release)
        code = ((int (*)(void *))own.release)(own.extra_state);
    return code_from_foreign(code);
}

static int cancel_generalized(void *state, int is_complete) {
    const struct generalized *own = state;
    int code = MPI_SUCCESS;
    if (own->cancel && own->is_fortran)
        ((void (*)(void *, int *, int *))own->cancel)(own->extra_state, &is_complete, &code);
    else if (own->cancel)
        code = ((int (*)(void *, int))own->cancel)(own->extra_state, is_complete);
    return code_from_foreign(code);
}

PROCEDURE(int, MPI_Grequest_start, callback_function *query, callback_function *release,
          callback_function *cancel, void *extra_state, void *request) {
    struct generalized *own = malloc(sizeof *own);
    if (!own) return raise_to_foreign("MPI_Grequest_start", error_no_memory("callbacks"));
    *own = (struct generalized){query, release, cancel, extra_state, false};
    MPI_Request native = MPI_REQUEST_NULL;
    int error = tutti_MPI_Grequest_start(query_generalized, release_generalized, cancel_generalized,
                                         own, request ? &native : NULL);
    if (error)
        free(own);
    else if (request)
        *(foreign_handle *)request = handle_to_foreign(native);
    return result_to_foreign(error);
}

void generalized_set_fortran(MPI_Request request) {
    struct generalized *own = generalized_state(request);
    if (own) own->is_fortran = true;
}

/* Data representations, which last as long as the process. */

typedef int convert_function(void *buffer, foreign_handle datatype, MPI_Count count,
                             void *file_buffer, MPI_Offset position, void *extra_state);
typedef int extent_function(foreign_handle datatype, MPI_Aint *extent, void *extra_state);

struct representation {
    convert_function *read, *write;
    extent_function *extent;
    void *extra_state;
};

static int convert_read(void *buffer, MPI_Datatype datatype, MPI_Count count, void *file_buffer,
                        MPI_Offset position, void *state) {
    const struct representation *own = state;
    return code_from_foreign(own->read(buffer, handle_to_foreign(datatype), count, file_buffer,
                                       position, own->extra_state));
}

static int convert_write(void *buffer, MPI_Datatype datatype, MPI_Count count, void *file_buffer,
                         MPI_Offset position, void *state) {
    const struct representation *own = state;
    return code_from_foreign(own->write(buffer, handle_to_foreign(datatype), count, file_buffer,
                                        position, own->extra_state));
}

static int convert_read_small(void *buffer, MPI_Datatype datatype, int count, void *file_buffer,
                              MPI_Offset position, void *state) {
    return convert_read(buffer, datatype, count, file_buffer, position, state);
}

static int convert_write_small(void *buffer, MPI_Datatype datatype, int count, void *file_buffer,
                               MPI_Offset position, void *state) {
    return convert_write(buffer, datatype, count, file_buffer, position, state);
}

static int find_extent(MPI_Datatype datatype, MPI_Aint *extent, void *state) {
    const struct representation *own = state;
    return code_from_foreign(own->extent(handle_to_foreign(datatype), extent, own->extra_state));
}

/* A function that takes an int count reads the low half of the same register. */
static int register_representation(const char *name, struct representation given, bool large) {
    struct representation *own = malloc(sizeof *own);
    if (!own) return raise_to_foreign("MPI_Register_datarep", error_no_memory("callbacks"));
    *own = given;
    MPI_Datarep_extent_function *extent = given.extent ? find_extent : NULL;
    int error =
        large ? tutti_MPI_Register_datarep_c(name, given.read ? convert_read : NULL,
                                             given.write ? convert_write : NULL, extent, own)
              : tutti_MPI_Register_datarep(name, given.read ? convert_read_small : NULL,
                                           given.write ? convert_write_small : NULL, extent, own);
    if (error) free(own);
    return result_to_foreign(error);
}

PROCEDURE(int, MPI_Register_datarep, const char *name, convert_function *read,
          convert_function *write, extent_function *extent, void *extra_state) {
    return register_representation(name, (struct representation){read, write, extent, extra_state},
                                   false);
}

PROCEDURE(int, MPI_Register_datarep_c, const char *name, convert_function *read,
          convert_function *write, extent_function *extent, void *extra_state) {
    return register_representation(name, (struct representation){read, write, extent, extra_state},
                                   true);
}
