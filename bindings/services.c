#include "services.h"

#include "api/arguments.h"
#include "check/windows.h"
#include "core/request.h"
#include "core/topology.h"
#include "io/file.h"
#include "rma/access.h"

EXPORTED struct comm_shape tutti_private_comm_shape(MPI_Comm comm) {
    const struct comm *found = handle_lookup((handle_t)comm, HANDLE_COMM);
    if (!found || !found->peers) return (struct comm_shape){.rank = MPI_UNDEFINED};
    const struct topology *topology = comm_topology(found);
    return (struct comm_shape){found->rank, found->peers->size,
                               topology ? topology->source_count : 0,
                               topology ? topology->destination_count : 0};
}

EXPORTED int tutti_private_raise(const char *call, void *owner, int class, const char *message) {
    const struct window *window = handle_lookup((handle_t)owner, HANDLE_WINDOW);
    struct comm *comm = window ? window->comm : handle_lookup((handle_t)owner, HANDLE_COMM);
    if (handle_lookup((handle_t)owner, HANDLE_FILE)) comm = file_errors_of(owner);
    return error_raise(call, comm, error_new(class, "%s", message));
}

EXPORTED int tutti_private_window_settle(const char *call, MPI_Win win, int rank) {
    struct window *window = handle_lookup((handle_t)win, HANDLE_WINDOW);
    struct request *request = NULL;
    int error = access_track(window, rank, &request) ?: request_finish(request, MPI_STATUS_IGNORE);
    if (settings.check && !error) check_note_settled(window, rank);
    return error ? error_raise(call, window->comm, error) : MPI_SUCCESS;
}

/* An observed request gets a type of its own around the real one, so others pay nothing. */
struct __attribute__((may_alias)) observed_type {
    struct request_type type;
    const struct request_type *real;
};

_Static_assert(sizeof(struct observed_type) <= sizeof((struct request_observer){0}.room),
               "an observer has room for its request's type");

static struct request_observer *observer_of(const struct request *request) {
    return CONTAINER_OF(request->type, struct request_observer, room);
}

static const struct request_type *real_type(const struct request *request) {
    return ((const struct observed_type *)request->type)->real;
}

static int observed_start(struct request *request) {
    observer_of(request)->before_start(observer_of(request));
    return real_type(request)->start(request);
}

static int observed_query(struct request *request, MPI_Status *status) {
    observer_of(request)->after_completion(observer_of(request));
    if (real_type(request)->query) return real_type(request)->query(request, status);
    return request_report_own(request, status);
}

static int observed_destroy(struct request *request) {
    struct request_observer *observer = observer_of(request);
    request->type = real_type(request);
    int error = request->type->destroy ? request->type->destroy(request) : MPI_SUCCESS;
    observer->release(observer);
    return error;
}

EXPORTED void tutti_private_request_observe(void *handle, struct request_observer *observer) {
    const struct file *file = handle_lookup((handle_t)handle, HANDLE_FILE);
    struct request *request =
        file ? file->split.request : handle_lookup((handle_t)handle, HANDLE_REQUEST);
    struct observed_type *observed = (struct observed_type *)observer->room;
    lane_lock(request->comm->lane);
    *observed = (struct observed_type){*request->type, request->type};
    if (observed->type.start) observed->type.start = observed_start;
    observed->type.query = observed_query;
    observed->type.destroy = observed_destroy;
    request->type = &observed->type;
    lane_unlock_unchanged(request->comm->lane);
}
