/* Reduction operations, error handlers and generalized requests written in Fortran. */
#include "callbacks.h"

#include "handles.h"
#include "services.h"

#include <stdlib.h>

static void reduce(const struct caller *caller, callback_function *function, void *in, void *inout,
                   void *length, MPI_Datatype datatype) {
    (void)caller;
    int type = handle_for_callback(datatype);
    ((void (*)(void *, void *, void *, int *))function)(in, inout, length, &type);
}

static int handle_error(const struct caller *caller, callback_function *function, void *owner,
                        int code) {
    (void)caller;
    int handle = handle_for_callback(owner), theirs = code_from_standard(code);
    ((void (*)(int *, int *))function)(&handle, &theirs);
    return theirs == code_from_standard(code) ? code : code_to_standard(theirs);
}

static const struct caller fortran_caller = {.reduce = reduce, .handle_error = handle_error};

static int adopt_op(int error, const MPI_Op *op) {
    if (!error) tutti_private_op_set_caller(handle_to_standard(*op), &fortran_caller);
    return error;
}

int fortran_op_create(callback_function *function, int commute, MPI_Op *op) {
    return adopt_op(C_CALL(MPI_Op_create)((MPI_User_function *)function, commute, op), op);
}

#ifdef HAS_LARGE_COUNTS
int fortran_op_create_c(callback_function *function, int commute, MPI_Op *op) {
    return adopt_op(C_CALL(MPI_Op_create_c)((MPI_User_function_c *)function, commute, op), op);
}
#endif

static int adopt_errhandler(int error, const MPI_Errhandler *errhandler) {
    if (!error)
        tutti_private_errhandler_set_caller(handle_to_standard(*errhandler), &fortran_caller);
    return error;
}

int fortran_comm_create_errhandler(callback_function *function, MPI_Errhandler *errhandler) {
    return adopt_errhandler(C_CALL(MPI_Comm_create_errhandler)((void *)function, errhandler),
                            errhandler);
}

int fortran_errhandler_create(callback_function *function, MPI_Errhandler *errhandler) {
    return fortran_comm_create_errhandler(function, errhandler);
}

int fortran_file_create_errhandler(callback_function *function, MPI_Errhandler *errhandler) {
    return adopt_errhandler(C_CALL(MPI_File_create_errhandler)((void *)function, errhandler),
                            errhandler);
}

int fortran_session_create_errhandler(callback_function *function, MPI_Errhandler *errhandler) {
    return adopt_errhandler(C_CALL(MPI_Session_create_errhandler)((void *)function, errhandler),
                            errhandler);
}

int fortran_win_create_errhandler(callback_function *function, MPI_Errhandler *errhandler) {
    return adopt_errhandler(C_CALL(MPI_Win_create_errhandler)((void *)function, errhandler),
                            errhandler);
}

/* The state is a copy: the program's variable may be gone before the request is. */
struct generalized {
    callback_function *on_query, *on_free, *on_cancel;
    MPI_Aint state;
};

static int generalized_query(void *closure, MPI_Status *status) {
    struct generalized *own = closure;
    int error = MPI_SUCCESS;
    ((void (*)(MPI_Aint *, MPI_Status *, int *))own->on_query)(&own->state, status, &error);
    return error;
}

static int generalized_free(void *closure) {
    struct generalized *own = closure;
    int error = MPI_SUCCESS;
    ((void (*)(MPI_Aint *, int *))own->on_free)(&own->state, &error);
    free(own);
    return error;
}

static int generalized_cancel(void *closure, int is_complete) {
    struct generalized *own = closure;
    int error = MPI_SUCCESS;
    ((void (*)(MPI_Aint *, int *, int *))own->on_cancel)(&own->state, &is_complete, &error);
    return error;
}

int fortran_grequest_start(callback_function *on_query, callback_function *on_free,
                           callback_function *on_cancel, MPI_Aint state, MPI_Request *request) {
    struct generalized *own = malloc(sizeof *own);
    if (!own)
        return code_from_standard(tutti_private_raise("MPI_Grequest_start", NULL, MPI_ERR_NO_MEM,
                                                      "out of memory for a request"));
    *own = (struct generalized){on_query, on_free, on_cancel, state};
    int error = C_CALL(MPI_Grequest_start)(generalized_query, generalized_free, generalized_cancel,
                                           own, request);
    if (error) free(own);
    return error;
}
