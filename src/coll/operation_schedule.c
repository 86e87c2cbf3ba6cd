/* Turns an operation's call into a spec, and binds the spec's schedule to the call. */
#include "base/error.h"
#include "coll/cache.h"
#include "coll/operation.h"
#include "core/topology.h"

#include <stdlib.h>
#include <string.h>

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

/* Fills in what a regular spec lacks. */
static int describe(struct operation *operation, struct schedule_spec *spec) {
    const struct comm *comm = operation_comm(operation);
    const struct coll_call *call = &operation->call;
    int sends = coll_send_blocks(call->kind, comm),
        receives = coll_receive_blocks(call->kind, comm);
    int64_t *receive_offsets = NULL;
    if (call->send.varying || call->receive.varying) {
        free(operation->offsets); /* of an earlier start that failed */
        operation->offsets = malloc(((size_t)sends + (size_t)receives + 2) * sizeof(int64_t));
        if (!operation->offsets) return error_no_memory("a collective's offsets");
        receive_offsets = operation->offsets + sends + 1;
    }
    measure(&spec->send, &call->send, sends, operation->offsets);
    measure(&spec->receive, &call->receive, receives, receive_offsets);
    spec->in_place = call->in_place;
    spec->unit = max64(call->reduction.unit, 1);
    spec->remote_size = comm_is_inter(comm) ? comm->peers->size : 0;
    spec->topology = coll_is_neighborly(call->kind) ? comm_topology(comm) : NULL;

    return MPI_SUCCESS;
}

/* Without a set-up the ranks' places are not known, and only the limit divides a host. */
static int build_without_setup(struct comm *comm, struct schedule_spec *spec,
                               struct schedule **schedule) {
    struct hierarchy hierarchy;
    int error = hierarchy_init(&hierarchy, coll_state_of(comm)->placement, comm->rank,
                               spec->choice.grouping, NULL);
    struct schedule_spec composed = *spec;
    composed.hierarchy = &hierarchy;
    if (!error) error = spec_build(&composed, schedule);
    hierarchy_destroy(&hierarchy);
    return error;
}

static int build(const struct operation *operation, struct schedule_spec *spec,
                 struct schedule **schedule) {
    const struct hierarchy_setup *setup = operation->plan->setup;
    if (!spec->choice.is_composed) return cache_build(spec, 0, schedule);
    if (!setup || !grouping_equals(setup->grouping, spec->choice.grouping))
        return build_without_setup(operation_comm(operation), spec, schedule);
    spec->hierarchy = &setup->hierarchy;
    spec->has_teams = setup->teams;
    return cache_build(spec, setup->serial, schedule);
}

static int become_allreduce_of_token(struct operation *operation) {
    struct coll_call *call = &operation->call;
    operation->token = 0;
    call->in_place = true;
    call->send.first = call->receive.first = buffer_of_bytes(&operation->token, 1);
    return reduction_init(&call->reduction, handle_lookup((handle_t)MPI_BOR, HANDLE_OP),
                          call->send.first.type);
}

/* Teams, eager messages and the network all move data through the host, which then does the work.
 */
static struct gpu *gpu_for(const struct operation *operation, const struct schedule *schedule) {
    const struct comm *comm = operation_comm(operation);
    const struct placement *placement = coll_state_of(comm)->placement;
    const struct coll_call *call = &operation->call;
    const struct buffer *data = call->send.first.type ? &call->send.first : &call->receive.first;
    if (!data->type || likely(!buffer_has_device_type(data)) || schedule->team_step_count ||
        (placement && placement->host_count > 1) || coll_bytes(call, comm) <= CHUNK_BYTES)
        return NULL;
    return buffer_gpu(data);
}

static bool is_plain(const struct blocks *side) {
    return !side->varying && (!side->first.type || buffer_is_dense(&side->first));
}

static int64_t block_bytes(const struct blocks *side) {
    return side->first.type ? buffer_bytes(&side->first) : -1;
}

static struct call_shape shape_of(const struct coll_call *call) {
    if (!is_plain(&call->send) || !is_plain(&call->receive)) return (struct call_shape){0};
    return (struct call_shape){block_bytes(&call->send), block_bytes(&call->receive),
                               max64(call->reduction.unit, 1), call->root, call->in_place};
}

/* A provisional plan ends with its call, and one that votes has two choices. */
bool operation_may_stay_bound(const struct operation *operation) {
    enum { MOST_STEPS = 256, MOST_SCRATCH_BYTES = 16 * KIB };
    const struct schedule *schedule = operation->execution.schedule;
    return operation->shape.unit && operation->plan && operation->plan != &operation->own_plan &&
           operation->plan->start == operation_start_schedule &&
           schedule->step_count <= MOST_STEPS && schedule->scratch_bytes <= MOST_SCRATCH_BYTES;
}

static int bind_anew(struct operation *operation, const struct choice *choice) {
    struct comm *comm = operation_comm(operation);
    const struct coll_call *call = &operation->call;
    struct execution *execution = &operation->execution;
    struct schedule_spec spec =
        spec_regular(call->kind, comm->rank, comm->size, call->root, coll_bytes(call, comm));
    spec.choice = *choice;
    struct schedule *schedule;
    execution_destroy(execution);
    int error = describe(operation, &spec) ?: build(operation, &spec, &schedule);
    if (error) return error;
    execution->call = call;
    execution->comm = comm;
    execution->teams = spec.has_teams ? operation->plan->setup->teams : NULL;
    execution->gpu = gpu_for(operation, schedule);
    error = execution_init(execution, schedule, &spec.send, &spec.receive);
    if (error) execution_destroy(execution);
    return error;
}

int operation_bind_schedule(struct operation *operation, const struct choice *choice) {
    struct execution *execution = &operation->execution;
    int error =
        operation->call.kind == COLL_BARRIER ? become_allreduce_of_token(operation) : MPI_SUCCESS;
    if (error) return error;
    execution->context =
        execution_context(operation_comm(operation), CHANNEL_COLLECTIVE, operation->tag);
    execution->signature = operation->signature;
    execution->offload = coll_state_of(operation_comm(operation))->offload.team;
    execution->tag = operation->tag;
    execution->culprit = &operation->held.request->peer;
    struct call_shape shape = shape_of(&operation->call);
    if (execution->schedule && !memcmp(&shape, &operation->shape, sizeof shape)) {
        binding_move(&execution->buffers[BUFFER_SEND]);
        binding_move(&execution->buffers[BUFFER_RECEIVE]);
        return MPI_SUCCESS;
    }
    operation->shape = shape;
    return bind_anew(operation, choice);
}
