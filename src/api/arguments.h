/* The checks behind the parameter kinds of spec/interface/kinds.txt. Each is a test that inlines
 * into the entry point, and a message that does not. */
#pragma once

#include "api/lifecycle.h"
#include "core/errhandler.h"
#include "core/request.h"
#include "data/gpu/device_type.h"

#include <inttypes.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))

#define check_that(condition, ...)                                                                 \
    (likely(condition) ? MPI_SUCCESS : error_new(MPI_ERR_ARG, __VA_ARGS__))

static inline int call_check_running(void) {
    if (likely(atomic_load_explicit(&lifecycle_phase, memory_order_relaxed) >= PHASE_CHECKED))
        return MPI_SUCCESS;
    return error_known_nonzero(lifecycle_refuse());
}

static inline int check_pointer(const char *name, const void *pointer) {
    return check_that(pointer, "%s is NULL", name);
}

static inline int check_array(const char *name, const void *array, int64_t length) {
    return check_that(array || length <= 0, "%s is NULL, but needs %" PRId64 " elements", name,
                      length);
}

static inline int check_not_negative(const char *name, int64_t value, int class) {
    if (likely(value >= 0)) return MPI_SUCCESS;
    return error_new(class, "%s is %" PRId64 ", but must not be negative", name, value);
}

static inline int check_tag(const char *name, int tag) {
    return check_not_negative(name, tag, MPI_ERR_TAG);
}

static inline int check_handle(const char *name, const void *handle, enum handle_kind kind,
                               const void *object) {
    if (likely(object)) return MPI_SUCCESS;
    return error_known_nonzero(handle_refuse(name, (handle_t)handle, kind));
}

static inline int check_committed(const char *name, MPI_Datatype handle,
                                  const struct datatype *type) {
    if (unlikely(!type)) return check_handle(name, handle, HANDLE_DATATYPE, type);
    if (likely(type->committed)) return MPI_SUCCESS;
    return error_new(MPI_ERR_TYPE, "%s has not been committed with MPI_Type_commit", name);
}

/* Programs written for MPICH pass MPI_DATATYPE_NULL for no data. Most operations take MPI_INT. */
static inline struct datatype *stand_in_type(MPI_Datatype handle, bool is_empty) {
    return handle == MPI_DATATYPE_NULL && is_empty ? datatype_predefined(MPI_INT) : NULL;
}

/* Passed by value both ways, so that the usual buffer can stay in registers. */
struct checked_buffer {
    int error;
    struct datatype *type;
};

COLD struct checked_buffer check_unusual_buffer(const char *name, void *base, int64_t count,
                                                struct datatype *type);

/* Sets *buffer to `given`, but with its device datatype if it is in GPU memory. */
static ALWAYS_INLINE int convert_buffer(const char *name, struct buffer given,
                                        struct buffer *buffer) {
    int64_t bytes;
    *buffer = given;
    if (likely((uintptr_t)given.base > (uintptr_t)MPI_IN_PLACE &&
               !__builtin_mul_overflow(given.count, given.type->size, &bytes) &&
               !driver_may_be_loaded()) ||
        given.count == 0)
        return MPI_SUCCESS;
    struct checked_buffer checked = check_unusual_buffer(name, given.base, given.count, given.type);
    buffer->type = checked.type;
    return checked.error;
}

/* A rank that `comm` can name: in an intercommunicator, one of the remote group. */
static inline int check_peer(const char *name, int rank, const struct comm *comm, int class) {
    if (likely((unsigned)rank < (unsigned)comm->peers->size)) return MPI_SUCCESS;
    return error_new(class, "%s is %d, but %s has %sranks 0 to %d", name, rank, comm_label(comm),
                     comm_is_inter(comm) ? "remote " : "", comm->peers->size - 1);
}

int check_counts(const char *name, struct integers counts, int64_t length);

/* The caller releases *copy. */
int convert_hints(const char *name, MPI_Info handle, struct info **copy);

/* Looks up each handle. The caller frees *types, also after an error. */
int convert_datatypes(const char *name, const MPI_Datatype *handles, int64_t length,
                      struct datatype ***types);
