#include "core/generalized.h"

#include "base/error.h"
#include "core/liveness/liveness.h"
#include "core/status.h"

#include <stdlib.h>

struct callbacks {
    MPI_Grequest_query_function *query;
    MPI_Grequest_free_function *release;
    MPI_Grequest_cancel_function *cancel;
    void *extra_state;
};

static int cancel_generalized(struct request *request) {
    const struct callbacks *callbacks = request->owner;
    if (!callbacks->cancel) return MPI_SUCCESS;
    return callbacks->cancel(callbacks->extra_state,
                             request_glance(request).state == REQUEST_COMPLETE);
}

/* The callback gets a status even where the program ignores it. */
static int query_generalized(struct request *request, MPI_Status *status) {
    const struct callbacks *callbacks = request->owner;
    MPI_Status ignored = {0};
    if (status == MPI_STATUS_IGNORE) status = &ignored;
    status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    return callbacks->query ? callbacks->query(callbacks->extra_state, status) : MPI_SUCCESS;
}

static int destroy_generalized(struct request *request) {
    struct callbacks callbacks = *(struct callbacks *)request->owner;
    free(request->owner);
    return callbacks.release ? callbacks.release(callbacks.extra_state) : MPI_SUCCESS;
}

static const struct request_type generalized = {.cancel = cancel_generalized,
                                                .query = query_generalized,
                                                .destroy = destroy_generalized,
                                                .may_abandon = true};

int generalized_start(MPI_Grequest_query_function *query, MPI_Grequest_free_function *release,
                      MPI_Grequest_cancel_function *cancel, void *extra_state,
                      struct request **request) {
    struct callbacks *callbacks = malloc(sizeof *callbacks);
    if (!callbacks) return error_no_memory("a generalized request");
    *callbacks = (struct callbacks){query, release, cancel, extra_state};
    int error = request_create(&generalized, &comm_self, request);
    if (error) {
        free(callbacks);
        return error;
    }
    (*request)->owner = callbacks;
    (*request)->peer = job.rank;
    outside_wake_sources++;
    return MPI_SUCCESS;
}

void *generalized_state(MPI_Request handle) {
    const struct request *request = handle_lookup((handle_t)handle, HANDLE_REQUEST);
    if (!request || !request_has_type(request, &generalized)) return NULL;
    return ((const struct callbacks *)request->owner)->extra_state;
}

static int mark_complete(MPI_Request handle, struct request **abandoned) {
    *abandoned = handle_lookup((handle_t)handle, HANDLE_HIDDEN_REQUEST);
    struct request *request =
        *abandoned ? *abandoned : handle_lookup((handle_t)handle, HANDLE_REQUEST);
    if (!request)
        return error_known_nonzero(handle_refuse("request", (handle_t)handle, HANDLE_REQUEST));
    if (!request_has_type(request, &generalized))
        return error_new(MPI_ERR_REQUEST, "request is not a generalized request");
    if (request_is_complete(request))
        return error_new(MPI_ERR_REQUEST, "request has been completed before");
    request->state = REQUEST_COMPLETE;
    outside_wake_sources--;
    return MPI_SUCCESS;
}

/* An abandoned request is freed here, since the program's callback must not run under the lock. */
int generalized_complete(MPI_Request handle) {
    struct request *abandoned;
    lane_lock(comm_self.lane);
    int error = mark_complete(handle, &abandoned);
    lane_unlock(comm_self.lane);
    return !error && abandoned ? request_free(abandoned) : error;
}
