#include "tool/profile/requests.h"

#include "base/hash_table.h"
#include "p2p/describe.h"
#include "p2p/protocol.h"
#include "tool/profile/recording.h"
#include "tool/profile/trace.h"

#include <stdlib.h>

/* A watched request gets a type of its own around the real one, so other jobs pay nothing. Like the
 * request's memory, this lasts for ever and serves each request of one handle slot in turn. */
struct watch {
    struct hash_node node;
    struct request_type type;
    const struct request_type *real;
    int origin;
    int64_t largest; /* of its messages in bytes, or -1 */
    struct trace_event *sent, *posted;
};

static struct hash_table watches;

static struct watch *watch_of(const struct request *request) {
    bool is_locked = profile_lock();
    struct hash_node *node = hash_find(&watches, (uint32_t)request->handle);
    profile_unlock(is_locked);
    return (struct watch *)node;
}

static struct watch *add_watch(const struct request *request) {
    struct watch *watch = calloc(1, sizeof *watch);
    if (!watch) return NULL;
    watch->node.key = (uint32_t)request->handle;
    bool is_locked = profile_lock();
    hash_insert(&watches, &watch->node);
    profile_unlock(is_locked);
    return watch;
}

static bool is_receive(const struct request *request) {
    return request->type->describe == describe_receive;
}

static int start_watched(struct request *request) {
    struct watch *watch = watch_of(request);
    bool is_send = request->type->describe == describe_send;
    if (is_send || is_receive(request)) watch->largest = buffer_bytes(&request->data);
    if (is_receive(request)) watch->posted = trace_reserve();
    if (is_receive(request)) profile_note_size(watch->largest);
    int error = watch->real->start(request);
    if (is_send && !error)
        watch->sent =
            trace_send(request->comm, request->peer, request->queued.envelope.tag, watch->largest);
    return error;
}

static void end_messages(const struct request *request, struct watch *watch) {
    if (request->cancelled)
        trace_cancel(watch->sent);
    else if (watch->posted && request->source >= 0)
        trace_receive(watch->posted, request->comm,
                      group_process(request->comm->peers, request->source), request->tag,
                      request->bytes);
    watch->sent = watch->posted = NULL;
}

static int query_watched(struct request *request, MPI_Status *status) {
    struct watch *watch = watch_of(request);
    end_messages(request, watch);
    if (profile_current.requests) {
        profile_note_size(is_receive(request) && request->source >= 0 ? request->bytes
                                                                      : watch->largest);
        profile_charge_to(watch->origin);
    }
    return watch->real->query ? watch->real->query(request, status)
                              : request_report_own(request, status);
}

/* A receive that the program has freed takes a message too. */
static int destroy_watched(struct request *request) {
    struct watch *watch = watch_of(request);
    if (request_is_complete(request)) end_messages(request, watch);
    request->type = watch->real;
    return watch->real->destroy ? watch->real->destroy(request) : MPI_SUCCESS;
}

static struct request *look_up(MPI_Request handle) {
    return handle_lookup((handle_t)handle, HANDLE_REQUEST);
}

void profile_note_request(MPI_Request handle) {
    struct request *request = look_up(handle);
    struct watch *watch = request ? watch_of(request) ?: add_watch(request) : NULL;
    if (!watch) return;
    const struct profile_call *call = &profile_current;
    watch->origin = profile_site_number(call->site);
    watch->largest = call->stretch.largest;
    watch->sent = call->sent;
    watch->posted = call->posted;
    lane_lock(request->comm->lane);
    watch->real = request->type;
    watch->type = *watch->real;
    watch->type.wrapped = watch->real->wrapped ?: watch->real;
    if (watch->type.start) watch->type.start = start_watched;
    watch->type.query = query_watched;
    watch->type.destroy = destroy_watched;
    request->type = &watch->type;
    lane_unlock_unchanged(request->comm->lane);
}

void profile_note_awaited(int count, const MPI_Request *requests) {
    profile_current.request_count = count;
    profile_current.requests = requests;
}

/* A send-receive hides its receive, and is the one other kind of request that can stall. */
static bool awaits_sender(const struct request *request) {
    struct lane *lane = request->comm->lane;
    lane_lock(lane);
    bool awaits = request->state == REQUEST_ACTIVE &&
                  (is_receive(request) ? request->stage == RECEIVE_POSTED
                                       : request->type->stall && !posted_is_empty(&lane->posted));
    lane_unlock_unchanged(lane);
    return awaits;
}

/* A wait that cannot describe itself may hold a lock. */
bool requests_await_sender(const struct waiter *waiter) {
    const struct profile_call *call = &profile_current;
    if ((waiter && !waiter->describe) || (!call->procedure->receives && !call->requests))
        return false;
    if (waiter && waiter->describe == describe_request) return awaits_sender(waiter->subject);
    for (int i = 0; call->requests && i < call->request_count; i++) {
        const struct request *request = look_up(call->requests[i]);
        if (request && awaits_sender(request)) return true;
    }
    return false;
}

void requests_charge_failed_test(void) {
    for (int i = 0; i < profile_current.request_count; i++) {
        const struct request *request = look_up(profile_current.requests[i]);
        if (!request || request_glance(request).state != REQUEST_ACTIVE) continue;
        const struct watch *watch = request->type->wrapped ? watch_of(request) : NULL;
        if (watch) profile_charge_to(watch->origin);
        return;
    }
}
