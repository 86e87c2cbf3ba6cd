#include "coll/coll.h"

#include "base/error.h"
#include "base/observer.h"
#include "coll/cache.h"
#include "coll/operation.h"
#include "coll/unmatched.h"
#include "core/failure.h"

int coll_start(struct comm *comm, const struct coll_call *call, struct request **request) {
    struct operation *operation;
    lane_lock(comm->lane);
    struct plan *plan = plan_find(comm, call, coll_bytes(call, comm));
    int error = operation_create(comm, call, plan, false, &operation);
    if (likely(!error)) {
        *request = operation->held.request;
        operation_start(operation);
    }
    lane_unlock(comm->lane);
    return error;
}

int coll_prepare(struct comm *comm, const struct coll_call *call, struct request **request) {
    struct operation *operation;
    lane_lock(comm->lane);
    int error = operation_create(comm, call, NULL, true, &operation);
    if (!error) *request = operation->held.request;
    lane_unlock_unchanged(comm->lane);
    return error;
}

/* A call on one rank needs no memory, and so cannot fail. */
NOINLINE int coll_run_as_request(struct comm *comm, const struct coll_call *call) {
    if (coll_is_alone(comm, call) && comm->open_ranks) {
        OBSERVE(on_collective, call, comm);
        coll_call_copy_own(call);
        return MPI_SUCCESS;
    }
    int error = unlikely(offload_is_named) ? offload_consider(comm, call) : MPI_SUCCESS;
    struct request *request;
    return error ?: coll_start(comm, call, &request) ?: request_finish(request, MPI_STATUS_IGNORE);
}

static ALWAYS_INLINE int run(struct comm *comm, const struct coll_call *call) {
    lane_lock(comm->lane);
    int64_t bytes = coll_bytes(call, comm);
    const struct plan *plan = plan_find(comm, call, bytes);
    if (unlikely(!plan || !plan->run)) {
        lane_unlock_unchanged(comm->lane);
        return coll_run_as_request(comm, call);
    }
    int error = plan->run(plan, comm, call, bytes);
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
static ALWAYS_INLINE int run_alone(struct comm *comm, const struct coll_call *call,
                                   coll_prelude *prelude, void *subject) {
    bool is_counted = threads_active() && exchanges_data(call, comm);
    if (unlikely(is_counted) && comm->collective_callers++ > 0) return refuse_overlap(comm);
    if (prelude) prelude(subject);
    int error = run(comm, call);
    if (unlikely(is_counted) && atomic_exchange(&comm->collective_callers, 0) > 1 && !error)
        return refuse_overlap(comm);
    return error;
}

int coll_run(struct comm *comm, const struct coll_call *call) {
    return run_alone(comm, call, NULL, NULL);
}

int coll_run_after(struct comm *comm, const struct coll_call *call, coll_prelude *prelude,
                   void *subject) {
    return run_alone(comm, call, prelude, subject);
}

int coll_init(void) {
    int error = table_add_settings(&plan_table);
    if (error) table_clear(&plan_table);
    offload_is_named = table_names(&plan_table, ALGORITHM_OFFLOAD);
    return error;
}

int coll_finish(void) {
    int error = teams_sign_off();
    if (!error && !failure_has_struck()) error = unmatched_check_all();
    table_clear(&plan_table);
    cache_clear();
    operation_free_spares();
    return error;
}
