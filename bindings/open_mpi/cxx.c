/* What Open MPI 4's own library of the C++ bindings needs from its C library. */
#include "foreign/translate.h"

#include <dlfcn.h>

/* Operations. The program's function is the last argument of the one that MPI_Op_create got. */

typedef void reduce_proxy(void *in, void *inout, void *length, void **datatype, void *function);

struct closure {
    struct caller caller;
    void *function;
};

static void reduce_by_proxy(const struct caller *caller, callback_function *proxy, void *in,
                            void *inout, void *length, MPI_Datatype datatype) {
    ((reduce_proxy *)proxy)(in, inout, length, &(void *){handle_to_foreign(datatype)},
                            ((const struct closure *)caller)->function);
}

static void closure_release(const struct caller *caller) { free((void *)caller); }

EXPORTED void ompi_op_set_cxx_callback(MPI_Op op, void *function) {
    struct closure *closure = malloc(sizeof *closure);
    if (!closure) job_abort(MPI_ERR_NO_MEM, "out of memory for a callback");
    *closure = (struct closure){{.reduce = reduce_by_proxy, .release = closure_release}, function};
    tutti_private_op_set_caller(handle_from_object(op), &closure->caller);
}

/* MPI::ERRORS_THROW_EXCEPTIONS. The bindings ignore what calls return, so the handler must throw.
 */

static void throw_exception(void *owner, int *code) {
    void (*thrower)(int *) = dlsym(RTLD_DEFAULT, "ompi_mpi_cxx_throw_exception");
    if (!thrower) job_abort(MPI_ERR_OTHER, "a call failed, and no C++ library can throw its error");
    thrower(code);
}

__attribute__((constructor)) static void define_throwing_handler(void) {
    errhandler_define_extra(MPIR_ERRORS_THROW_EXCEPTIONS, (callback_function *)throw_exception,
                            &foreign_caller);
}

/* The rest of the bindings' callbacks live in Open MPI's private structures. */

EXPORTED int ompi_errcode_intern_lastused;
EXPORTED _Alignas(16) char ompi_errcodes_intern[120], ompi_registered_datareps[64];

static void refuse(void) {
    job_abort(MPI_ERR_UNSUPPORTED_OPERATION,
              "Tutti cannot run the attribute keys and error handlers of Open MPI's C++ bindings. "
              "Make them with the C calls, or run on Open MPI with TUTTI_REDIRECT=off");
}

EXPORT_AS("ompi_attr_create_keyval", create_keyval, refuse);
EXPORT_AS("ompi_errhandler_create", create_errhandler, refuse);
EXPORT_AS("ompi_errhandler_invoke", invoke_errhandler, refuse);
