#include "check/watch.h"

#include "check/check.h"
#include "check/findings.h"

#include <stdlib.h>

/* By the slot of the request's handle. A binding may put its own type around ours, so the type does
 * not lead to the watch. The table lock guards this. */
static struct hash_table watches;

static struct watch *watch_of(const struct request *request) {
    tables_lock();
    struct watch *watch = (struct watch *)hash_find(&watches, (uint32_t)request->handle);
    tables_unlock();
    return watch;
}

static void tell(struct watch *watch, enum watch_event event, struct request *request,
                 const MPI_Status *status) {
    if (!watch->notice) return;
    lane_lock(request->comm->lane);
    watch->notice(watch, event, request, status);
    lane_unlock(request->comm->lane);
}

static void begin(struct watch *watch) {
    claims_hold(&watch->claims);
    claims_seal(&watch->claims, USE_READ);
}

static int start(struct request *request) {
    struct watch *watch = watch_of(request);
    tell(watch, WATCH_STARTING, request, NULL);
    begin(watch);
    int error = watch->real->start(request);
    if (error) claims_drop(&watch->claims);
    return error;
}

/* Once the lane is free, another thread may complete the request and free the watch. */
static int cancel(struct request *request) {
    struct watch *watch = watch_of(request);
    struct lane *lane = request->comm->lane;
    lane_lock(lane);
    tell(watch, WATCH_CANCELLING, request, NULL);
    int error = watch->real->cancel(request);
    if (request->cancelled) {
        claims_drop(&watch->claims);
        tell(watch, WATCH_CANCELLED, request, NULL);
    }
    lane_unlock(lane);
    return error;
}

static int query(struct request *request, MPI_Status *status) {
    struct watch *watch = watch_of(request);
    MPI_Status own = {0};
    if (status == MPI_STATUS_IGNORE) status = &own;
    int error = watch->real->query ? watch->real->query(request, status)
                                   : request_report_own(request, status);
    claims_finish(&watch->claims);
    tell(watch, WATCH_COMPLETED, request, status);
    return error;
}

static void watch_free(struct watch *watch) {
    claims_free(&watch->claims);
    free(watch);
}

static int destroy(struct request *request) {
    struct watch *watch = watch_of(request);
    tables_lock();
    hash_remove(&watches, &watch->node);
    tables_unlock();
    claims_drop(&watch->claims);
    tell(watch, WATCH_ENDING, request, NULL);
    request->type = watch->real;
    int error = watch->real->destroy ? watch->real->destroy(request) : MPI_SUCCESS;
    watch_free(watch);
    return error;
}

void *watch_create(size_t bytes) {
    struct watch *watch = check_allocate(bytes);
    watch->claims.site = call_site_here();
    return watch;
}

int watch_attach(struct watch *watch, int error, struct request **made) {
    if (error) {
        watch_free(watch);
        return error;
    }
    struct request *request = *made;
    watch->node.key = (uint32_t)request->handle;
    watch->real = request->type;
    watch->type = *watch->real;
    watch->type.query = query;
    watch->type.destroy = destroy;
    if (watch->type.cancel) watch->type.cancel = cancel;
    if (watch->type.start)
        watch->type.start = start;
    else
        begin(watch);
    lane_lock(request->comm->lane);
    tables_lock();
    hash_insert(&watches, &watch->node);
    tables_unlock();
    request->type = &watch->type;
    lane_unlock_unchanged(request->comm->lane);
    return MPI_SUCCESS;
}

/* The program will learn of the operation's end in some way that cannot be seen from here. */
int checked_request_abandon(struct request *request) {
    struct watch *watch = watch_of(request);
    if (watch && watch->real->may_abandon) claims_drop(&watch->claims);
    return request_abandon(request);
}
