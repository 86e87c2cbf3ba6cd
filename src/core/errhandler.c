#include "core/errhandler.h"

#include "core/comm.h"
#include "core/error_codes.h"
#include "job/diagnosis/call_site.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

struct errhandler {
    struct object object;
    enum handle_kind owner_kind; /* HANDLE_NONE if predefined */
    callback_function *function;
    const struct caller *caller;
};

static struct errhandler errors_are_fatal, errors_abort;
struct errhandler errors_return;
static struct errhandler *initial = &errors_are_fatal;
static bool self_has_own_handler;

static THREAD_LOCAL struct blame {
    struct comm *comm;
    int error;
} blamed;

__attribute__((constructor)) static void define_handlers(void) {
    object_define(&errors_are_fatal.object, HANDLE_ERRHANDLER, MPI_ERRORS_ARE_FATAL);
    object_define(&errors_abort.object, HANDLE_ERRHANDLER, MPI_ERRORS_ABORT);
    object_define(&errors_return.object, HANDLE_ERRHANDLER, MPI_ERRORS_RETURN);
}

void errhandler_define_extra(MPI_Errhandler constant, callback_function *function,
                             const struct caller *caller) {
    static struct errhandler extra;
    extra.function = function;
    extra.caller = caller;
    object_define(&extra.object, HANDLE_ERRHANDLER, constant);
}

struct errhandler *errhandler_named(const char *name) {
    return !strcasecmp(name, "mpi_errors_are_fatal") ? &errors_are_fatal
           : !strcasecmp(name, "mpi_errors_abort")   ? &errors_abort
           : !strcasecmp(name, "mpi_errors_return")  ? &errors_return
                                                     : NULL;
}

void errhandler_choose_initial(const char *name) { initial = errhandler_named(name) ?: initial; }

struct errhandler *errhandler_initial(void) {
    return initial;
}

const char *errhandler_initial_name(void) {
    return initial == &errors_return  ? "mpi_errors_return"
           : initial == &errors_abort ? "mpi_errors_abort"
                                      : "mpi_errors_are_fatal";
}

static void errhandler_destroy(struct object *object) {
    caller_release(((struct errhandler *)object)->caller);
    free(object);
}

int errhandler_create(enum handle_kind owner_kind, callback_function *function,
                      struct errhandler **errhandler) {
    struct errhandler *made = malloc(sizeof *made);
    if (!made) return error_no_memory("an error handler");
    object_init(&made->object, errhandler_destroy);
    made->owner_kind = owner_kind;
    made->function = function;
    made->caller = &c_caller;
    *errhandler = made;
    return MPI_SUCCESS;
}

void errhandler_set_caller(struct errhandler *errhandler, const struct caller *caller) {
    errhandler->caller = caller;
}

/* As the names of its calls spell the kind of object. */
static const char *name_of(enum handle_kind kind) {
    static const char *const names[] = {[HANDLE_COMM] = "Comm",
                                        [HANDLE_FILE] = "File",
                                        [HANDLE_SESSION] = "Session",
                                        [HANDLE_WINDOW] = "Win"};
    return names[kind];
}

static enum handle_kind owner_kind_of(const struct comm *comm) {
    return comm->owner_kind ?: HANDLE_COMM;
}

static int check_kind(const struct errhandler *errhandler, enum handle_kind kind) {
    if (!errhandler->owner_kind || errhandler->owner_kind == kind) return MPI_SUCCESS;
    return error_new(MPI_ERR_ERRHANDLER, "errhandler was not made by MPI_%s_create_errhandler",
                     name_of(kind));
}

int errhandler_find(const char *argument, handle_t handle, enum handle_kind owner_kind,
                    struct errhandler **errhandler) {
    struct errhandler *found = handle_lookup(handle, HANDLE_ERRHANDLER);
    if (!found) return handle_refuse(argument, handle, HANDLE_ERRHANDLER);
    int error = check_kind(found, owner_kind);
    if (!error) *errhandler = found;
    return error;
}

int errhandler_attach(struct errhandler *errhandler, struct comm *comm) {
    int error = check_kind(errhandler, owner_kind_of(comm));
    if (error) return error;
    object_retain(errhandler);
    object_release(comm->errhandler);
    comm->errhandler = errhandler;
    if (comm == &comm_self) self_has_own_handler = true;
    return MPI_SUCCESS;
}

/* The launcher names the rank. The exit code is the class, where an exit code can hold that. */
static void abort_job(const char *call, int error) {
    char text[MPI_MAX_ERROR_STRING] = "", message[2 * MPI_MAX_ERROR_STRING];
    int class = error_code_class(error);
    if (class >= 0) error_code_describe(error, text);
    if (!*text) snprintf(text, sizeof text, "error code %d", error);
    snprintf(message, sizeof message, "%s: %s", call, text);
    job_abort(class > MPI_SUCCESS && class <= MPI_ERR_ABI ? class : MPI_ERR_OTHER, message);
}

/* Looks at the handler once, since another thread may replace it. Gives it, retained. */
static struct errhandler *abort_if_fatal(const struct comm *comm, const char *call, int error) {
    tables_lock();
    struct errhandler *handler = object_retain(comm->errhandler ?: errhandler_initial());
    if (handler == &errors_are_fatal || handler == &errors_abort) abort_job(call, error);
    tables_unlock();
    return handler;
}

static int call_user_handler(struct errhandler *handler, const struct comm *comm, int error) {
    void *owner = (void *)(comm->owner ?: comm->object.handle);
    if (handler->function)
        error = handler->caller->handle_error(handler->caller, handler->function, owner, error);
    object_release(handler);
    return error;
}

void errhandler_call(struct comm *comm, int error) {
    char call[32];
    snprintf(call, sizeof call, "MPI_%s_call_errhandler", name_of(owner_kind_of(comm)));
    call_user_handler(abort_if_fatal(comm, call, error), comm, error);
}

void error_raise_if_fatal(const struct comm *comm, int error) {
    const char *call = call_site_here()->call;
    object_release(abort_if_fatal(comm, *call ? call : "a collective", error));
}

int error_blame(struct comm *comm, int error) {
    object_retain(comm);
    object_release(blamed.comm);
    blamed = (struct blame){comm, error};
    return error;
}

static void add_call_and_rank(int error, const char *call) {
    char context[96];
    snprintf(context, sizeof context, "%s on rank %d", call, job.rank);
    error_add_context(error, context);
}

int error_raise(const char *call, struct comm *comm, int error) {
    struct blame blame = blamed;
    blamed = (struct blame){0};
    if (blame.comm) comm = blame.comm;
    tables_lock();
    /* MPI 3 raised these on MPI_COMM_WORLD, and programs of that time set a handler only there. */
    if (!comm) comm = self_has_own_handler ? &comm_self : &comm_world;
    if (error_code_class(error) < 0)
        error = error_new(MPI_ERR_OTHER, "a callback returned %d, which is no error code", error);
    tables_unlock();

    /* Programs compare with MPI_ERR_IN_STATUS itself, and handlers get the request's own error. */
    bool is_in_status = error_class_of(error) == MPI_ERR_IN_STATUS;
    int cause = is_in_status && blame.error ? blame.error : error;
    struct errhandler *handler = abort_if_fatal(comm, call, cause);
    add_call_and_rank(cause, call);
    /* A file's handler, which may close the file, has the last word on the code. */
    bool is_files = comm->owner_kind == HANDLE_FILE;
    int handled = call_user_handler(handler, comm, cause);
    if (is_files) error = handled;
    object_release(blame.comm);
    return is_in_status ? MPI_ERR_IN_STATUS : error;
}
