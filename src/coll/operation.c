#include "coll/operation.h"

#include "base/error.h"
#include "base/observer.h"
#include "coll/node/vote.h"
#include "coll/unmatched.h"
#include "coll/usage.h"
#include "core/failure.h"
#include "core/wait_description.h"

#include <stdlib.h>

/* Kept so that a steady stream of calls allocates nothing. Each lane's lock guards its own. */
static struct spares {
    _Alignas(LINE_PAIR) size_t count;
    struct operation *operations[15];
} spares_by_lane[LANE_COUNT];

static struct spares *spares_of(const struct comm *comm) {
    return &spares_by_lane[comm->lane->port.lane];
}

static void finish(struct operation *operation, int error) {
    operation->held.request->error = error;
    operation->held.request->peer = PROCESS_UNKNOWN;
    request_complete(operation->held.request);
}

static void on_team_complete(struct team_run *run) {
    finish(CONTAINER_OF(run, struct operation, run), run->error);
}

static void on_report(struct execution *execution) {
    struct operation *operation = CONTAINER_OF(execution, struct operation, execution);
    operation->held.request->peer = execution->awaited;
    if (execution->steps_left) return;
    bool looks_right = !execution->error && !operation->is_persistent && !failure_has_struck();
    finish(operation, looks_right ? unmatched_check_after(execution) : execution->error);
}

void operation_start_alone(struct operation *operation) {
    coll_call_copy_own(&operation->call);
    finish(operation, MPI_SUCCESS);
}

static void queue_run(struct operation *operation, void (*on_complete)(struct team_run *)) {
    operation->run.call = &operation->call;

    operation->run.signature = operation->signature;
    operation->run.on_complete = on_complete;
    operation->run.culprit = &operation->held.request->peer;
    team_queue(operation->plan->team, &operation->run);
}

static void count_team_call(const struct operation *operation) {
    ++*operation->plan->usage;
    OBSERVE(on_algorithm, &operation->call, operation_comm(operation), NULL);
}

void operation_start_team(struct operation *operation) {
    count_team_call(operation);
    queue_run(operation, on_team_complete);
    team_start(operation->plan->team, &operation->run);
}

static void start_schedule(struct operation *operation, const struct choice *choice) {
    operation->execution.report = on_report;
    bool is_bound = operation->is_persistent && operation->execution.schedule;
    int error = is_bound ? MPI_SUCCESS : operation_bind_schedule(operation, choice);
    if (error) return finish(operation, error);
    if (choice->algorithm)
        usage_note_schedule(operation_comm(operation), &operation->call, choice->algorithm);
    OBSERVE(on_algorithm, &operation->call, operation_comm(operation), choice);
    execution_start(&operation->execution);
}

void operation_start_schedule(struct operation *operation) {
    start_schedule(operation, &operation->plan->choice);
}

static bool start_on_gpu(struct task *starter) {
    struct operation *operation = CONTAINER_OF(starter, struct operation, gpu_starter);
    start_schedule(operation, &operation->plan->on_gpu);
    return true;
}

static void on_vote_complete(struct team_run *run) {
    struct operation *operation = CONTAINER_OF(run, struct operation, run);
    if (run->is_unanimous && !run->error)
        return lane_schedule(operation_comm(operation)->lane, &operation->gpu_starter);
    count_team_call(operation);
    on_team_complete(run);
}

void operation_start_vote(struct operation *operation) {
    task_init(&operation->gpu_starter, start_on_gpu);
    queue_run(operation, on_vote_complete);
    vote_prepare(&operation->run);
    team_start(operation->plan->team, &operation->run);
}

static void follow_own_plan(struct held_call *held) {
    struct operation *operation = CONTAINER_OF(held, struct operation, held);
    struct comm *comm = operation_comm(operation);
    held->request->peer = PROCESS_UNKNOWN;
    int error = failure_check_together(comm, PROCESS_UNKNOWN)
                    ?: plan_finish(&operation->own_plan, comm, &operation->call);
    if (error) return finish(operation, error);
    operation->plan = &operation->own_plan;
    operation->plan->start(operation);
}

static struct offload_team *offload_team_for(const struct operation *operation) {
    if (!choice_is_offload(&operation->own_plan.choice)) return NULL;
    return coll_state_of(operation_comm(operation))->offload.team;
}

static void resume(struct held_call *held) {
    struct operation *operation = CONTAINER_OF(held, struct operation, held);
    if (offload_team_for(operation)) offload_withdraw(offload_team_for(operation), &operation->run);
    follow_own_plan(held);
}

/* A later call that wants other teams may pass this one, but not between hosts. */
static void hold(struct operation *operation) {
    if (offload_team_for(operation))
        offload_queue(offload_team_for(operation), &operation->run, operation->tag);
    operation->held.resume = resume;
    setup_hold(operation->own_plan.setup, &operation->held);
}

void operation_start(struct operation *operation) {
    struct comm *comm = operation_comm(operation);
    OBSERVE(on_collective, &operation->call, comm);
    int error = failure_check_together(comm, PROCESS_UNKNOWN);
    if (likely(!error && operation->plan)) return operation->plan->start(operation);
    struct plan *plan = &operation->own_plan;
    if (!error && !operation->is_routed)
        error = plan_begin(plan, comm, &operation->call, operation->tag, operation->is_persistent);
    if (error) return finish(operation, error);
    operation->is_routed = true;
    if (plan->setup && plan->setup->agreement)
        hold(operation);
    else
        follow_own_plan(&operation->held);
}

static int restart(struct request *request) {
    operation_start(request->owner);
    return MPI_SUCCESS;
}

void operation_free_bound(struct plan *plan) {
    if (!plan->bound) return;
    execution_destroy(&plan->bound->execution);
    free(plan->bound);
}

static void operation_free(struct operation *operation, const struct comm *comm) {
    bool stays_bound = operation->execution.schedule && operation_may_stay_bound(operation);
    if (operation->execution.schedule && !stays_bound) execution_destroy(&operation->execution);
    if (operation->is_persistent && operation->is_routed) setup_destroy(operation->own_plan.setup);
    if (operation->offsets) free(operation->offsets);
    coll_call_release(&operation->call);
    struct spares *spares = spares_of(comm);
    lane_lock(comm->lane);
    if (stays_bound) {
        operation_free_bound(operation->plan);
        operation->plan->bound = operation;
    } else if (spares->count < ARRAY_LENGTH(spares->operations)) {
        spares->operations[spares->count++] = operation;
    } else {
        free(operation);
    }
    lane_unlock_unchanged(comm->lane);
}

static int destroy(struct request *request) {
    operation_free(request->owner, request->comm);
    return MPI_SUCCESS;
}

static void describe(const struct request *request, struct wait_description *description) {
    const struct operation *operation = request->owner;
    if (operation->plan && operation->plan->start == operation_start_team)
        description->awaited = operation->run.awaited;
    if (operation->execution.schedule) unmatched_describe(&operation->execution, description);
    signature_describe(operation->signature, description);
    description_add_comm(description, request->comm);
}

static struct operation *take_spare(const struct comm *comm, struct plan *plan) {
    struct spares *spares = spares_of(comm);
    struct operation *operation = plan ? plan->bound : NULL;
    if (operation) {
        plan->bound = NULL;
        return operation;
    }
    operation = spares->count ? spares->operations[--spares->count] : malloc(sizeof *operation);
    if (operation) operation->execution.schedule = NULL;
    return operation;
}

int operation_create(struct comm *comm, const struct coll_call *call, struct plan *plan,
                     bool is_persistent, struct operation **created) {
    static const struct request_type once = {.destroy = destroy, .describe = describe};
    static const struct request_type persistent = {
        .start = restart, .destroy = destroy, .describe = describe};
    int error = likely(comm->collectives) ? MPI_SUCCESS : coll_state_create(comm);
    if (error) return error;
    struct operation *operation = take_spare(comm, plan);
    if (!operation) return error_no_memory("a collective");
    operation->tag = coll_state_next_tag(coll_state_of(comm), is_persistent);
    operation->signature = signature_of(call, comm);
    operation->is_persistent = is_persistent;
    operation->is_routed = false;
    operation->plan = plan;
    operation->offsets = NULL;
    error = coll_call_keep(&operation->call, call, comm);
    if (!error)
        error = request_create(is_persistent ? &persistent : &once, comm, &operation->held.request);
    if (error) {
        operation_free(operation, comm);
        return error;
    }
    operation->held.request->owner = operation;
    *created = operation;
    return MPI_SUCCESS;
}

void operation_free_spares(void) {
    for (struct spares *spares = spares_by_lane; spares < spares_by_lane + LANE_COUNT; spares++)
        while (spares->count) free(spares->operations[--spares->count]);
}
