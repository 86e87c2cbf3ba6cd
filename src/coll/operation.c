#include "coll/operation.h"

#include "base/error.h"
#include "base/settings.h"
#include "coll/plan.h"
#include "core/topology.h"

#include <stdlib.h>

struct table operation_table;

/* Kept so that a steady stream of calls allocates nothing. */
static struct operation *spares[16];
static size_t spare_count;

static struct comm *comm_of(const struct operation *operation) {
    return operation->held.request->comm;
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
    if (execution->steps_left == 0) finish(operation, execution->error);
}

static enum order order_of(const struct coll_call *call) {
    if (!coll_traits[call->kind].reduces) return ORDER_ANY;
    if (!call->reduction.op->commutative) return ORDER_BY_RANK;
    if (call->reduction.exact) return ORDER_ANY;
    return settings.reduce_by_rank ? ORDER_BY_RANK : ORDER_BY_HOST;
}

static void choose(struct operation *operation, bool may_use_team) {
    const struct comm *comm = comm_of(operation);
    const struct coll_call *call = &operation->call;
    struct question question = {call->kind,     coll_bytes(call, comm),
                                comm->size,     coll_state_of(comm)->placement,
                                order_of(call), job.crowded,
                                may_use_team};
    operation->choice = select_algorithm(&operation_table, &question);
}

/* Chooses the algorithm, and finds the teams that it would use. Persistent calls may start in any
 * order, so each needs teams of its own. */
static int route(struct operation *operation) {
    struct comm *comm = comm_of(operation);
    const struct coll_state *state = coll_state_of(comm);
    const struct choice *choice = &operation->choice;
    operation->choice = (struct choice){0};
    if (comm_is_inter(comm) || coll_is_neighborly(operation->call.kind)) return MPI_SUCCESS;
    int largest_team = state->placement ? state->placement->per_host : comm->size;
    bool may_use_team = team_can_run(largest_team, &operation->call);
    choose(operation, may_use_team);
    if (!may_use_team || !(choice_is_team(choice) || choice->is_composed)) return MPI_SUCCESS;
    if (!operation->is_persistent)
        return coll_state_attachment(comm, choice->grouping, operation->tag,
                                     &operation->attachment);
    int error = coll_state_place(comm);
    return error ? error
                 : attachment_create(comm, state->placement, choice->grouping, operation->tag,
                                     &operation->attachment);
}

/* Cuts a side as its blocks say, if it has any on this rank. */
static void measure(struct pieces *side, const struct blocks *blocks, int count, int64_t *offsets) {
    if (!blocks->first.type) return;
    side->count = count;
    side->whole.bytes = count * buffer_bytes(&blocks->first);
    if (!blocks->varying) return;
    offsets[0] = 0;
    for (int i = 0; i < count; i++) {
        struct buffer block = blocks_at(blocks, i);
        offsets[i + 1] = offsets[i] + buffer_bytes(&block);
    }
    side->offsets = offsets;
    side->whole.bytes = offsets[count];
}

static int describe(struct operation *operation, struct plan *plan) {
    const struct comm *comm = comm_of(operation);
    const struct coll_call *call = &operation->call;
    int sends = coll_send_blocks(call->kind, comm),
        receives = coll_receive_blocks(call->kind, comm);
    int64_t *receive_offsets = NULL;
    if (call->send.varying || call->receive.varying) {
        free(operation->offsets);
        operation->offsets = malloc(((size_t)sends + (size_t)receives + 2) * sizeof(int64_t));
        if (!operation->offsets) return error_no_memory("a collective's offsets");
        receive_offsets = operation->offsets + sends + 1;
    }
    *plan = plan_regular(call->kind, comm->rank, comm->size, call->root, coll_bytes(call, comm));
    measure(&plan->send, &call->send, sends, operation->offsets);
    measure(&plan->receive, &call->receive, receives, receive_offsets);
    plan->in_place = call->in_place;
    plan->unit = max64(call->reduction.unit, 1);
    plan->remote_size = comm_is_inter(comm) ? comm->peers->size : 0;
    plan->topology = coll_is_neighborly(call->kind) ? comm_topology(comm) : NULL;
    plan->choice = operation->choice;
    return MPI_SUCCESS;
}

/* Without an attachment the ranks' places are not known, and only the limit divides a host. */
static int build_unattached(struct comm *comm, struct plan *plan, struct schedule **schedule) {
    int error = coll_state_place(comm);
    if (error) return error;
    struct hierarchy hierarchy;
    error = hierarchy_init(&hierarchy, coll_state_of(comm)->placement, comm->rank,
                           plan->choice.grouping, NULL);
    struct plan composed = *plan;
    composed.hierarchy = &hierarchy;
    if (!error) error = plan_build(&composed, schedule);
    hierarchy_destroy(&hierarchy);
    return error;
}

static int build(const struct operation *operation, struct plan *plan, struct schedule **schedule) {
    const struct attachment *attachment = operation->attachment;
    if (!plan->choice.is_composed) return plan_build_cached(plan, 0, schedule);
    if (!attachment || !grouping_equals(attachment->grouping, plan->choice.grouping))
        return build_unattached(comm_of(operation), plan, schedule);
    plan->hierarchy = &attachment->hierarchy;
    plan->has_teams = attachment->crews;
    return plan_build_cached(plan, attachment->serial, schedule);
}

static int become_allreduce_of_token(struct operation *operation) {
    struct coll_call *call = &operation->call;
    operation->token = 0;
    call->in_place = true;
    call->send.first = call->receive.first = buffer_of_bytes(&operation->token, 1);
    return reduction_init(&call->reduction, handle_lookup((handle_t)MPI_BOR, HANDLE_OP),
                          call->send.first.type);
}

static int prepare_execution(struct operation *operation) {
    struct plan plan;
    struct schedule *schedule;
    int error = MPI_SUCCESS;
    if (operation->call.kind == COLL_BARRIER) error = become_allreduce_of_token(operation);
    if (!error) error = describe(operation, &plan);
    if (!error) error = build(operation, &plan, &schedule);
    if (error) return error;
    struct execution *execution = &operation->execution;
    execution->call = &operation->call;
    execution->comm = comm_of(operation);
    execution->channel = CHANNEL_COLLECTIVE;
    execution->tag = operation->tag;
    execution->crews = plan.has_teams ? operation->attachment->crews : NULL;
    execution->report = on_report;
    error = execution_init(execution, schedule, &plan.send, &plan.receive);
    if (error) execution_destroy(execution);
    return error;
}

/* Once it is known whether there are teams. */
static int prepare(struct operation *operation) {
    const struct attachment *attachment = operation->attachment;
    const struct choice *choice = &operation->choice;
    if (attachment && attachment->error) return attachment->error;
    if (choice_is_team(choice) && !(attachment && attachment->crews)) choose(operation, false);
    if (!choice_is_team(choice) || choice->is_composed) return prepare_execution(operation);
    operation->crew = attachment->crews;
    if (!operation->is_persistent)
        coll_state_add_shortcut(coll_state_of(comm_of(operation)), *operation->crew,
                                operation->call.kind, choice->bytes);
    return MPI_SUCCESS;
}

static void start_team(struct operation *operation) {
    const struct crew *crew = operation->crew;
    operation->run =
        (struct team_run){&operation->call, crew->tree, .on_complete = on_team_complete};
    team_queue(crew->team, &operation->run);
    team_start(crew->team, &operation->run);
}

static void launch(struct held_call *held) {
    struct operation *operation = CONTAINER_OF(held, struct operation, held);
    int error = operation->execution.schedule ? MPI_SUCCESS : prepare(operation);
    held->request->peer = PROCESS_UNKNOWN;
    if (error)
        finish(operation, error);
    else if (operation->crew)
        start_team(operation);
    else
        execution_start(&operation->execution);
}

void operation_start(struct operation *operation) {
    if (likely(operation->crew)) {
        start_team(operation);
        return;
    }
    int error = operation->is_routed ? MPI_SUCCESS : route(operation);
    operation->is_routed = !error;
    operation->held.resume = launch;
    if (error)
        finish(operation, error);
    else if (operation->attachment && operation->attachment->agreement)
        attachment_hold(operation->attachment, &operation->held);
    else
        launch(&operation->held);
}

static int restart(struct request *request) {
    operation_start(request->owner);
    return MPI_SUCCESS;
}

static void operation_free(struct operation *operation) {
    if (operation->execution.schedule) execution_destroy(&operation->execution);
    if (operation->is_persistent) attachment_destroy(operation->attachment);
    if (operation->offsets) free(operation->offsets);
    coll_call_release(&operation->call);
    if (spare_count < ARRAY_LENGTH(spares))
        spares[spare_count++] = operation;
    else
        free(operation);
}

static int destroy(struct request *request) {
    operation_free(request->owner);
    return MPI_SUCCESS;
}

int operation_create(struct comm *comm, const struct coll_call *call, bool is_persistent,
                     struct operation **created) {
    static const struct request_type once = {.destroy = destroy};
    static const struct request_type persistent = {.start = restart, .destroy = destroy};
    int error = likely(comm->collectives) ? MPI_SUCCESS : coll_state_create(comm);
    if (error) return error;
    struct operation *operation = spare_count ? spares[--spare_count] : malloc(sizeof *operation);
    if (!operation) return error_no_memory("a collective");
    operation->tag = coll_state_next_tag(coll_state_of(comm), is_persistent);
    operation->is_persistent = is_persistent;
    operation->is_routed = false;
    operation->attachment = NULL;
    operation->crew = NULL;
    operation->execution.schedule = NULL;
    operation->offsets = NULL;
    error = coll_call_keep(&operation->call, call, comm);
    if (!error)
        error = request_create(is_persistent ? &persistent : &once, comm, &operation->held.request);
    if (error) {
        operation_free(operation);
        return error;
    }
    operation->held.request->owner = operation;
    *created = operation;
    return MPI_SUCCESS;
}

void operation_free_spares(void) {
    while (spare_count) free(spares[--spare_count]);
}
