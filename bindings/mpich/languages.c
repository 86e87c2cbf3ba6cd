/* What MPICH's own Fortran and C++ libraries need from its C library: attributes by language, and
 * callbacks that are called through a proxy of theirs. */
#include "foreign/translate.h"

EXPORTED struct foreign_status MPIR_F08_MPI_STATUS_IGNORE_OBJ, MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
EXPORTED MPI_F08_status *MPI_F08_STATUS_IGNORE = (void *)&MPIR_F08_MPI_STATUS_IGNORE_OBJ;
EXPORTED MPI_F08_status *MPI_F08_STATUSES_IGNORE = (void *)&MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
EXPORTED int MPIR_fortran_true = 1, MPIR_fortran_false = 0;

EXPORTED void MPII_Grequest_set_lang_f77(int request) {
    generalized_set_fortran(request_from_foreign(request));
}

/* Attributes. */

enum { MPICH_POINTER = 0, MPICH_ADDRESS = 1, MPICH_INTEGER = 3 };

static enum attribute_language language_from_foreign(int language) {
    if (language == MPICH_POINTER) return ATTRIBUTE_C;
    return language == MPICH_INTEGER ? ATTRIBUTE_FORTRAN_INTEGER : ATTRIBUTE_FORTRAN_ADDRESS;
}

static int language_to_foreign(enum attribute_language language) {
    if (language == ATTRIBUTE_C) return MPICH_POINTER;
    return language == ATTRIBUTE_FORTRAN_INTEGER ? MPICH_INTEGER : MPICH_ADDRESS;
}

/* In MPICH's Fortran headers each predefined key is one more than in C. */
static int keyval_in_c(int keyval) {
    bool is_of_comm = keyval > FOREIGN_MPI_TAG_UB && keyval <= FOREIGN_MPI_APPNUM + 1;
    bool is_of_window = keyval > FOREIGN_MPI_WIN_BASE && keyval <= FOREIGN_MPI_WIN_MODEL + 1;
    return (is_of_comm || is_of_window) && keyval % 2 == 0 ? keyval - 1 : keyval;
}

static int set_attribute(enum attribute_owner kind, void *owner, int keyval, MPI_Aint value,
                         int language) {
    return foreign_set_attr(kind, owner, keyval_in_c(keyval), value,
                            language_from_foreign(language));
}

static int get_attribute(enum attribute_owner kind, void *owner, int keyval, void *value, int *flag,
                         int language) {
    return foreign_get_attr(kind, owner, keyval_in_c(keyval), value, flag,
                            language_from_foreign(language));
}

EXPORTED int MPII_Comm_set_attr(int comm, int keyval, MPI_Aint value, int language) {
    return set_attribute(ATTRIBUTE_OF_COMM, comm_from_foreign(comm), keyval, value, language);
}

EXPORTED int MPII_Type_set_attr(int type, int keyval, MPI_Aint value, int language) {
    return set_attribute(ATTRIBUTE_OF_DATATYPE, datatype_from_foreign(type), keyval, value,
                         language);
}

EXPORTED int MPII_Win_set_attr(int win, int keyval, MPI_Aint value, int language) {
    return set_attribute(ATTRIBUTE_OF_WINDOW, win_from_foreign(win), keyval, value, language);
}

EXPORTED int MPII_Comm_get_attr(int comm, int keyval, void *value, int *flag, int language) {
    return get_attribute(ATTRIBUTE_OF_COMM, comm_from_foreign(comm), keyval, value, flag, language);
}

EXPORT_AS("MPII_Comm_get_attr_fort", intel_get_attr, MPII_Comm_get_attr);

EXPORTED int MPII_Type_get_attr(int type, int keyval, void *value, int *flag, int language) {
    return get_attribute(ATTRIBUTE_OF_DATATYPE, datatype_from_foreign(type), keyval, value, flag,
                         language);
}

EXPORTED int MPII_Win_get_attr(int win, int keyval, void *value, int *flag, int language) {
    return get_attribute(ATTRIBUTE_OF_WINDOW, win_from_foreign(win), keyval, value, flag, language);
}

/* Proxies. */

typedef int copy_proxy(callback_function *function, int owner, int keyval, void *extra_state,
                       int language, MPI_Aint value, MPI_Aint *copy, int *is_copied);
typedef int delete_proxy(callback_function *function, int owner, int keyval, int language,
                         MPI_Aint value, void *extra_state);
typedef void reduce_proxy(void *in, void *inout, int length, int datatype,
                          callback_function *function);
typedef void error_proxy(int kind, void *owner, int *code, callback_function *function);

/* The functions of the MPIX_..._x calls have a state and a destructor, and need no proxy. */
typedef void reduce_with_state(void *in, void *inout, MPI_Count length, int datatype, void *state);
typedef void error_with_state(foreign_file owner, int code, void *state);

struct closure {
    struct caller caller;
    copy_proxy *on_copy;
    delete_proxy *on_delete;
    reduce_proxy *on_reduce;
    error_proxy *on_error;
    void (*destructor)(void *state);
    void *state;
};

static const struct closure *closure_of(const struct caller *caller) {
    return (const struct closure *)caller;
}

static void closure_release(const struct caller *caller) {
    const struct closure *closure = closure_of(caller);
    if (closure->destructor) closure->destructor(closure->state);
    free((void *)closure);
}

/* The hooks that need a closure cannot report a failure, and would call wrongly without one. */
static const struct caller *closure_create(struct closure model) {
    struct closure *closure = malloc(sizeof *closure);
    if (!closure) job_abort(MPI_ERR_NO_MEM, "out of memory for a callback");
    *closure = model;
    closure->caller.release = closure_release;
    return &closure->caller;
}

static int copy_by_proxy(const struct attribute_call *call, MPI_Aint *copy, int *is_copied) {
    copy_proxy *proxy = closure_of(call->caller)->on_copy;
    return code_from_foreign(proxy(call->function, handle_to_foreign(call->owner), call->key,
                                   call->extra_state, language_to_foreign(call->set_in),
                                   call->value, copy, is_copied));
}

static int delete_by_proxy(const struct attribute_call *call) {
    delete_proxy *proxy = closure_of(call->caller)->on_delete;
    return code_from_foreign(proxy(call->function, handle_to_foreign(call->owner), call->key,
                                   language_to_foreign(call->set_in), call->value,
                                   call->extra_state));
}

EXPORTED void MPII_Keyval_set_proxy(int keyval, copy_proxy *on_copy, delete_proxy *on_delete) {
    struct caller caller = {.language = ATTRIBUTE_AS_SET,
                            .copy_attribute = copy_by_proxy,
                            .delete_attribute = delete_by_proxy};
    tutti_private_keyval_set_caller(
        keyval,
        closure_create((struct closure){caller, .on_copy = on_copy, .on_delete = on_delete}));
}

static void reduce_by_proxy(const struct caller *caller, callback_function *function, void *in,
                            void *inout, void *length, MPI_Datatype datatype) {
    closure_of(caller)->on_reduce(in, inout, *(int *)length, handle_to_foreign(datatype), function);
}

EXPORTED void MPII_Op_set_cxx(int op, reduce_proxy *proxy) {
    struct closure model = {.caller.reduce = reduce_by_proxy, .on_reduce = proxy};
    tutti_private_op_set_caller(op_from_foreign(op), closure_create(model));
}

static int handle_error_by_proxy(const struct caller *caller, callback_function *function,
                                 void *owner, int code) {
    enum { OF_COMM, OF_FILE, OF_WINDOW } kind = OF_FILE;
    if (handle_lookup((handle_t)owner, HANDLE_COMM)) kind = OF_COMM;
    if (handle_lookup((handle_t)owner, HANDLE_WINDOW)) kind = OF_WINDOW;
    int theirs = code_to_foreign(code);
    closure_of(caller)->on_error(kind, &(foreign_file){handle_to_foreign(owner)}, &theirs,
                                 function);
    return theirs == code_to_foreign(code) ? code : code_from_foreign(theirs);
}

EXPORTED void MPII_Errhandler_set_cxx(int errhandler, error_proxy *proxy) {
    struct closure model = {.caller.handle_error = handle_error_by_proxy, .on_error = proxy};
    tutti_private_errhandler_set_caller(errhandler_from_foreign(errhandler), closure_create(model));
}

static void reduce_in_state(const struct caller *caller, callback_function *function, void *in,
                            void *inout, void *length, MPI_Datatype datatype) {
    ((reduce_with_state *)function)(in, inout, *(MPI_Count *)length, handle_to_foreign(datatype),
                                    closure_of(caller)->state);
}

PROCEDURE(int, MPIX_Op_create_x, void *function, void (*destructor)(void *), int commute,
          void *state, int *op) {
    struct closure model = {.caller.reduce = reduce_in_state, .destructor = destructor, state};
    int code = foreign_MPI_Op_create_c(function, commute, op);
    if (!code) tutti_private_op_set_caller(op_from_foreign(*op), closure_create(model));
    return code;
}

static int handle_error_in_state(const struct caller *caller, callback_function *function,
                                 void *owner, int code) {
    ((error_with_state *)function)(handle_to_foreign(owner), code_to_foreign(code),
                                   closure_of(caller)->state);
    return code;
}

/* `code` is the result of the call that made the handler. */
static int add_state(int code, const int *errhandler, void (*destructor)(void *), void *state) {
    struct closure model = {
        .caller.handle_error = handle_error_in_state, .destructor = destructor, state};
    if (!code)
        tutti_private_errhandler_set_caller(errhandler_from_foreign(*errhandler),
                                            closure_create(model));
    return code;
}

#define CREATE_ERRHANDLER_X(owner)                                                                 \
    PROCEDURE(int, MPIX_##owner##_create_errhandler_x, void *function, void (*destructor)(void *), \
              void *state, int *errhandler) {                                                      \
        int code = foreign_MPI_##owner##_create_errhandler(function, errhandler);                  \
        return add_state(code, errhandler, destructor, state);                                     \
    }

CREATE_ERRHANDLER_X(Comm)
CREATE_ERRHANDLER_X(File)
CREATE_ERRHANDLER_X(Session)
CREATE_ERRHANDLER_X(Win)
