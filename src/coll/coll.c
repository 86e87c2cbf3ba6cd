#include "coll/coll.h"

#include "base/error.h"
#include "base/observer.h"
#include "coll/cache.h"
#include "coll/operation.h"
#include "coll/strays.h"
#include "core/failure.h"

/* The team of all ranks, if it is known to be the choice for this call. */
static ALWAYS_INLINE const struct crew *find_shortcut(const struct comm *comm,
                                                      const struct coll_call *call) {
    const struct coll_state *state = coll_state_of(comm);
    const struct shortcut *shortcut = state ? state->shortcut : NULL;
    if (!shortcut || !range_holds(shortcut->bytes[call->kind], coll_bytes(call, comm))) return NULL;
    return call->reduction.unit <= shortcut->largest_unit ? &shortcut->crew : NULL;
}

int coll_start(struct comm *comm, const struct coll_call *call, struct request **request) {
    struct operation *operation;
    lane_lock(comm->lane);
    int error = operation_create(comm, call, false, &operation);
    if (likely(!error)) {
        *request = operation->held.request;
        operation->crew = find_shortcut(comm, call);
        operation_start(operation);
    }
    lane_unlock(comm->lane);
    return error;
}

int coll_prepare(struct comm *comm, const struct coll_call *call, struct request **request) {
    struct operation *operation;
    lane_lock(comm->lane);
    int error = operation_create(comm, call, true, &operation);
    if (!error) *request = operation->held.request;
    lane_unlock_unchanged(comm->lane);
    return error;
}

/* Programs that run on one rank should not pay for a schedule. */
static void run_alone(const struct coll_call *call) {
    if (call->in_place || !call->send.first.type || !call->receive.first.type ||
        call->kind == COLL_EXSCAN)
        return;
    struct buffer from = blocks_at(&call->send, 0), to = blocks_at(&call->receive, 0);
    buffer_copy(&to, &from, buffer_bytes(&from));
}

static NOINLINE int run_without_shortcut(struct comm *comm, const struct coll_call *call) {
    if (comm->size == 1 && !comm_is_inter(comm) && !coll_is_neighborly(call->kind) &&
        comm->open_ranks) {
        OBSERVE(on_collective, call, comm);
        run_alone(call);
        return MPI_SUCCESS;
    }
    struct request *request;
    int error = coll_start(comm, call, &request);
    return error ? error : request_finish(request, MPI_STATUS_IGNORE);
}

static COLD void observe_shortcut(const struct coll_call *call, const struct comm *comm) {
    observer->on_collective(call, comm);
    observer->on_algorithm(call, comm, NULL);
}

static int run(struct comm *comm, const struct coll_call *call) {
    lane_lock(comm->lane);
    const struct crew *crew = find_shortcut(comm, call);
    if (unlikely(!crew)) {
        lane_unlock_unchanged(comm->lane);
        return run_without_shortcut(comm, call);
    }
    /* Another rank may not have the shortcut yet, and then draws a tag for this call. */
    coll_state_next_tag(coll_state_of(comm), false);
    coll_state_of(comm)->shortcut->usage[call->kind]++;
    if (unlikely(observer)) observe_shortcut(call, comm);
    int error = team_run(crew->team, call, signature_in_team(call, comm, coll_bytes(call, comm)),
                         crew->tree);
    lane_unlock(comm->lane);
    return error;
}

static NOINLINE bool exchanges_data(const struct coll_call *call, const struct comm *comm) {
    if (call->kind == COLL_BARRIER) return false;
    if (comm_is_inter(comm)) return true;
    return comm->size > 1 && (coll_traits[call->kind].varies || coll_bytes(call, comm));
}

static COLD int refuse_overlap(const struct comm *comm) {
    return error_new(MPI_ERR_OTHER,
                     "two threads are in collectives on %s at once, so ranks may pair them "
                     "differently; give each thread its own duplicate",
                     comm_label(comm));
}

/* Nothing orders two threads' calls on one communicator, so each may have met the other's partners,
 * and both fail. Calls without data cannot tell the difference, and take turns. */
int coll_run(struct comm *comm, const struct coll_call *call) {
    bool is_counted = threads_active() && exchanges_data(call, comm);
    if (unlikely(is_counted) && comm->collective_callers++ > 0) return refuse_overlap(comm);
    int error = run(comm, call);
    if (unlikely(is_counted) && atomic_exchange(&comm->collective_callers, 0) > 1 && !error)
        return refuse_overlap(comm);
    return error;
}

int coll_init(void) {
    failure_stop_collectives = coll_state_close_shortcut;
    int error = table_add_settings(&operation_table);
    if (error) table_clear(&operation_table);
    return error;
}

int coll_finish(void) {
    int error = teams_sign_off();
    if (!error && !failure_has_struck()) error = strays_check_all();
    table_clear(&operation_table);
    cache_clear();
    operation_free_spares();
    return error;
}
