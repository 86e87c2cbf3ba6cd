#include "comm/construct/announce.h"
#include "comm/construct/construct.h"
#include "comm/construct/members.h"
#include "core/comm_hints.h"

#include <limits.h>

/* Negative, so unlike any tag of the program's, and far from MPI_ANY_TAG. */
static int next_tag(struct comm *parent) {
    return INT_MIN + (int)(parent->duplicates++ % (1U << 30));
}

static int agree_on_context(struct comm *parent, struct comm *comm) {
    if (comm_is_inter(parent)) return announce(parent, next_tag(parent), comm);
    uint64_t context;
    int error = members_agree_on_context(parent, &context);
    comm_set_context(comm, context);
    return error;
}

int comm_clone(struct comm *parent, const struct info *hints, struct comm **comm) {
    struct comm *made = NULL;
    int error = comm_allocate(parent, parent->group, parent->peers, &made);
    if (!error) error = agree_on_context(parent, made);
    if (!error) error = comm_set_hints(made, hints);
    return comm_finish(made, error, comm);
}

/* Runs after this rank has played its part in the agreement, so that a callback that fails here
 * leaves no other rank waiting. */
static int inherit(struct comm *comm, struct comm *parent) {
    comm->topology = object_retain(parent->topology);
    comm->stream = object_retain(parent->stream);
    int error = attributes_copy(&comm->attributes, &parent->attributes, &parent->object);
    if (error) attributes_abandon(&comm->attributes, &comm->object, HANDLE_COMM);
    return error;
}

int comm_duplicate(struct comm *parent, const struct info *hints, struct comm **comm) {
    struct comm *made = NULL;
    int error = comm_clone(parent, hints, &made);
    if (!error) error = inherit(made, parent);
    return comm_finish(made, error, comm);
}

static void free_when_complete(struct request *request) {
    if (request_is_complete(request))
        request_free(request);
    else
        request->on_complete = free_when_complete;
}

static void reveal(struct request *request) {
    struct comm *comm = request->owner;
    handle_set_kind(comm->object.handle, HANDLE_COMM);
    object_withdraw(&comm->object);
}

/* The program gets the handle at once, but until there is a context, only local calls take it. */
static int hide_until_complete(struct comm *comm, struct request *request) {
    if (request_is_complete(request)) return MPI_SUCCESS;
    int error = object_publish(object_retain(comm), HANDLE_COMM);
    if (error) return error;
    handle_set_kind(comm->object.handle, HANDLE_PENDING_COMM);
    request->owner = comm;
    request->on_complete = reveal;
    return MPI_SUCCESS;
}

int comm_start_duplicate(struct comm *parent, const struct info *hints, struct comm **comm,
                         struct request **request) {
    struct comm *made = NULL;
    int error = comm_allocate(parent, parent->group, parent->peers, &made);
    if (!error) error = announce_start(parent, next_tag(parent), made, request);
    if (error) return comm_finish(made, error, comm);
    error = comm_set_hints(made, hints);
    if (!error) error = inherit(made, parent);
    lane_lock(parent->lane);
    if (!error) error = hide_until_complete(made, *request);
    if (error) free_when_complete(*request);
    lane_unlock_unchanged(parent->lane);
    return comm_finish(made, error, comm);
}
