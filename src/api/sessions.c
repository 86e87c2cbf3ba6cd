#include "api/sessions.h"

#include "api/lifecycle.h"
#include "comm/construct/process_sets.h"
#include "core/memory_kinds.h"
#include "core/request.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    int level;
    const char *name;
} thread_levels[] = {{MPI_THREAD_SINGLE, "MPI_THREAD_SINGLE"},
                     {MPI_THREAD_FUNNELED, "MPI_THREAD_FUNNELED"},
                     {MPI_THREAD_SERIALIZED, "MPI_THREAD_SERIALIZED"},
                     {MPI_THREAD_MULTIPLE, "MPI_THREAD_MULTIPLE"}};

static int read_thread_level(const struct info *hints, int *level) {
    const char *name = info_get(hints, "thread_level");
    *level = MPI_UNDEFINED;
    for (size_t i = 0; name && i < ARRAY_LENGTH(thread_levels); i++)
        if (strcasecmp(name, thread_levels[i].name) == 0) *level = thread_levels[i].level;
    if (!name || *level != MPI_UNDEFINED) return MPI_SUCCESS;
    return error_new(MPI_ERR_INFO_VALUE,
                     "thread_level is \"%.100s\", but must name an MPI_THREAD_* level", name);
}

static void destroy(struct object *object) {
    object_release(((struct session *)object)->comm);
    free(((struct session *)object)->requested_kinds);
    free(object);
}

static int add_comm(struct session *session, struct errhandler *errhandler) {
    struct group *self = NULL;
    int error = process_set_group(PROCESS_SET_SELF, session->object.handle, &self);
    if (!error)
        error = comm_allocate(&(struct comm){.errhandler = errhandler}, self, self, &session->comm);
    object_release(self);
    if (error) return error;
    comm_set_context(session->comm, comm_self.context);
    session->comm->owner = session->object.handle;
    session->comm->owner_kind = HANDLE_SESSION;
    return MPI_SUCCESS;
}

static int create(int thread_level, const char *kinds, struct errhandler *errhandler,
                  struct session **result) {
    struct session *session = calloc(1, sizeof *session);
    if (!session) return error_no_memory("a session");
    object_init(&session->object, destroy);
    session->thread_level = thread_level;
    int error = object_publish(&session->object, HANDLE_SESSION);
    if (error) return error;
    session->requested_kinds = kinds ? strdup(kinds) : NULL;
    error = kinds && !session->requested_kinds ? error_no_memory("a session")
                                               : add_comm(session, errhandler);
    if (error)
        object_withdraw(&session->object);
    else
        *result = session;
    return error;
}

int session_open(const struct info *hints, struct errhandler *errhandler,
                 struct session **session) {
    int thread_level;
    int error = read_thread_level(hints, &thread_level);
    if (!error) error = lifecycle_open_session(&thread_level);
    if (error) return error;
    error = create(thread_level, info_get(hints, memory_kinds_key), errhandler, session);
    if (error) lifecycle_close_session();
    return error;
}

static bool is_of_session(const struct comm *comm, const void *session) {
    return comm->group->session == ((const struct session *)session)->object.handle;
}

int session_close(struct session *session) {
    request_settle(is_of_session, session);
    object_withdraw(&session->object);
    lifecycle_close_session();
    return MPI_SUCCESS;
}

int session_get_info(const struct session *session, struct info **info) {
    size_t level = 0;
    while (thread_levels[level].level != session->thread_level) level++;
    struct info *made = NULL;
    int error = info_create(&made);
    if (!error) error = info_set(made, "thread_level", thread_levels[level].name);
    if (!error) error = memory_kinds_report(made, session->requested_kinds);
    return info_finish(made, error, info);
}

int session_name_process_set(int index, int *length, char *name) {
    if (index < 0 || index >= PROCESS_SET_COUNT)
        return error_new(MPI_ERR_ARG, "n is %d, but the process sets are numbered 0 to %d", index,
                         PROCESS_SET_COUNT - 1);
    if (*length < 0)
        return error_new(MPI_ERR_ARG, "pset_len is %d, but must not be negative", *length);
    *length = snprintf(name, (size_t)*length, "%s", process_set_name(index)) + 1;
    return MPI_SUCCESS;
}

static int make_group(handle_t session, const char *name, struct group **group) {
    enum process_set set = process_set_named(name);
    if (set < PROCESS_SET_COUNT) return process_set_group(set, session, group);
    return error_new(MPI_ERR_ARG, "there is no process set \"%.100s\"; try %s or %s", name,
                     process_set_name(PROCESS_SET_WORLD), process_set_name(PROCESS_SET_SELF));
}

int session_make_group(const struct session *session, const char *name, struct group **group) {
    return make_group(session->object.handle, name, group);
}

int session_describe_process_set(const char *name, struct info **info) {
    struct group *group = NULL;
    struct info *made = NULL;
    int error = make_group(0, name, &group);
    if (!error) error = info_create(&made);
    if (!error) error = info_set_integer(made, "mpi_size", group->size);
    object_release(group);
    return info_finish(made, error, info);
}
