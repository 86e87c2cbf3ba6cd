/* Error handlers, and raising an error on one. */
#pragma once

#include "base/caller.h"
#include "base/error.h"
#include "base/object.h"

struct comm;
struct errhandler;

extern struct errhandler errors_return;

/* The last step of a call that failed: adds the call and rank to the message, runs the handler of
 * `comm` (NULL if the call names none) and returns the code for the program. */
COLD int error_raise(const char *call, struct comm *comm, int error);

/* For an error that other ranks are about to hear of. If it will end the job, it does so now, or
 * their own errors could do it first and hide the cause. */
COLD void error_raise_if_fatal(const struct comm *comm, int error);

/* Makes this thread's next error_raise use this communicator's handler, for a call that learns of
 * it only from a request or message. Keeps the communicator alive until then. Returns `error`. */
COLD int error_blame(struct comm *comm, int error);

/* The handler that applies until the program sets another, and whenever MPI is not running. */
struct errhandler *errhandler_initial(void);

/* Makes `constant` one more predefined handler. Without a function, its errors return. */
void errhandler_define_extra(MPI_Errhandler constant, callback_function *function,
                             const struct caller *caller);

/* Names are values of the key mpi_initial_errhandler. Another gives NULL, and chooses nothing. */
struct errhandler *errhandler_named(const char *name);
void errhandler_choose_initial(const char *name);
const char *errhandler_initial_name(void);

int errhandler_create(enum handle_kind owner_kind, callback_function *function,
                      struct errhandler **errhandler);
void errhandler_set_caller(struct errhandler *errhandler, const struct caller *caller);

/* Looks up a handler that must suit this kind of object. `argument` is for messages. */
int errhandler_find(const char *argument, handle_t handle, enum handle_kind owner_kind,
                    struct errhandler **errhandler);

/* Needs the table lock. */
int errhandler_attach(struct errhandler *errhandler, struct comm *comm);

/* Runs the communicator's handler on a code that the program itself raises. */
void errhandler_call(struct comm *comm, int error);
