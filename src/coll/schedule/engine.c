#include "coll/schedule/engine.h"

#include "base/error.h"
#include "base/observer.h"
#include "coll/offload/offload.h"
#include "core/errhandler.h"
#include "core/failure.h"
#include "p2p/p2p.h"

#include <stdlib.h>

struct step_state {
    struct list link;
    struct execution *execution;
    int waits_for;
    union {
        struct request *message;
        struct team_step *team_step;
    };
};

struct team_step {
    struct team_run run;
    struct coll_call call;
    struct step_state *state;
};

static const struct step *step_of(const struct step_state *state) {
    return &state->execution->schedule->steps[state - state->execution->states];
}

static struct buffer locate(const struct execution *execution, struct region region) {
    return binding_locate(&execution->buffers[region.buffer], region);
}

static void note_error(struct execution *execution, int error) {
    if (!execution->error) execution->error = error;
}

static void move_to(struct list *list, struct step_state *state) {
    list_remove(&state->link);
    list_append(list, &state->link);
}

/* Called from inside progress, where nothing may communicate. */
static void end_later(struct step_state *state) {
    struct execution *execution = state->execution;
    move_to(&execution->ended, state);
    lane_schedule(execution->comm->lane, &execution->task);
}

static void on_message_complete(struct request *message) { end_later(message->owner); }

static void on_team_complete(struct team_run *run) {
    end_later(CONTAINER_OF(run, struct team_step, run)->state);
}

static process_t process_of(const struct comm *comm, int peer) {
    return peer < comm->size ? group_process(comm->group, peer)
                             : group_process(comm->peers, peer - comm->size);
}

/* The source carries both the sender, as its receiver numbers it, and the message's ordinal. */
struct envelope execution_envelope(const struct execution *execution, const struct step *step) {
    const struct comm *comm = execution->comm;
    int source = step->peer;
    if (step->kind == STEP_SEND)
        source = step->peer < comm->size ? comm->rank : comm->peers->size + comm->rank;
    int names = comm->size + comm->peers->size;
    if (step->ordinal) source += step->ordinal % (INT32_MAX / names) * names;
    int tag = step->kind == STEP_SEND ? execution->signature.name : MPI_ANY_TAG;
    return (struct envelope){execution->context, source, tag};
}

/* Returns whether the message is still in flight. */
static bool post_message(struct execution *execution, struct step_state *state) {
    const struct step *step = step_of(state);
    bool sends = step->kind == STEP_SEND;
    struct buffer data = locate(execution, sends ? step->input : step->output);
    if (sends)
        OBSERVE(on_collective_send, process_of(execution->comm, step->peer), buffer_bytes(&data));
    state->message = NULL;
    /* The peer learns of a death or revocation by itself. */
    if (execution->error && execution->comm->health.condition != COMM_VALID) return false;
    /* An empty message passes any other error on, where wrong data would pass for a result. */
    if (sends && execution->error) data.count = 0;
    note_error(execution, (sends ? p2p_send_or_post
                                 : p2p_post_receive)(&data, process_of(execution->comm, step->peer),
                                                     execution_envelope(execution, step),
                                                     execution->comm, &state->message));
    if (!state->message || request_is_complete(state->message)) return false;
    state->message->on_complete = on_message_complete;
    state->message->owner = state;
    return true;
}

int execution_check_message(const struct execution *execution, const struct step *step,
                            const struct request *message) {
    bool is_long = message->error && error_class_of(message->error) == MPI_ERR_TRUNCATE;
    if (step->kind != STEP_RECEIVE || (message->error && !is_long)) return message->error;
    struct signature ours = execution->signature;
    struct signature theirs = {message->tag, message->bytes ? SIGNATURE_NO_SIZE : SIGNATURE_FAILED};
    if (theirs.name != ours.name || !message->bytes)
        return signature_mismatch(ours, theirs, message->peer);
    int64_t sent = is_long ? message->untruncated_bytes : message->bytes;
    if (sent == step->output.bytes) return MPI_SUCCESS;
    return signature_size_mismatch(ours, step->output.bytes, sent, message->peer);
}

/* Like an empty message, an empty call makes the team's other members fail too. UCC needs all
 * calls to have one size. */
static struct blocks team_side(const struct execution *execution, const struct step *step,
                               struct region region, int blocks) {
    if (region.bytes == 0) return (struct blocks){0};
    region.bytes = execution->error && step->team.tier != TIER_OFFLOAD ? 0 : region.bytes / blocks;
    return (struct blocks){.first = locate(execution, region)};
}

static struct coll_call team_call_of(const struct execution *execution, const struct step *step) {
    const struct team_call *team = &step->team;
    const struct coll_traits *traits = &coll_traits[team->kind];
    struct coll_call call = {.kind = team->kind, .root = team->root};
    if (team->kind == COLL_BCAST) {
        call.receive =
            team_side(execution, step, step->input.bytes ? step->input : step->output, 1);
    } else if (team->kind != COLL_BARRIER) {
        call.in_place = region_overlap(step->input, step->output).bytes > 0;
        call.send = team_side(execution, step, step->input, traits->scatters ? team->size : 1);
        call.receive = team_side(execution, step, step->output, traits->gathers ? team->size : 1);
        call.reduction = execution->call->reduction;
    }
    return call;
}

static void queue_team_step(const struct execution *execution, struct step_state *state) {
    int tier = step_of(state)->team.tier;
    struct team_step *team_step = state->team_step;
    team_step->state = state;
    team_step->run = (struct team_run){&team_step->call, on_team_complete, execution->culprit,
                                       .signature = execution->signature};
    if (tier == TIER_OFFLOAD)
        return offload_queue(execution->offload, &team_step->run, execution->tag);
    team_queue(execution->teams[tier], &team_step->run);
}

static void start_team_step(struct execution *execution, struct step_state *state) {
    const struct step *step = step_of(state);
    state->team_step->call = team_call_of(execution, step);
    if (execution->error) state->team_step->run.signature.bytes = SIGNATURE_FAILED;
    if (step->team.tier == TIER_OFFLOAD)
        return offload_start(execution->offload, &state->team_step->run);
    team_start(execution->teams[step->team.tier], &state->team_step->run);
}

static int compute(const struct execution *execution, const struct step *step) {
    struct buffer output = locate(execution, step->output), input = locate(execution, step->input);
    if (step->kind == STEP_REDUCE)
        return (execution->gpu ? on_gpu_apply : reduction_apply)(
            &execution->call->reduction, output.base, input.base,
            locate(execution, step->operand).base, step->output.bytes);
    buffer_copy(&output, &input, step->output.bytes);
    return MPI_SUCCESS;
}

static void begin_step(struct execution *execution, struct step_state *state) {
    const struct step *step = step_of(state);
    move_to(&execution->in_flight, state);
    switch (step->kind) {
    case STEP_TEAM: start_team_step(execution, state); return;
    case STEP_SEND:
    case STEP_RECEIVE:
        if (post_message(execution, state)) return;
        break;
    case STEP_COPY:
    case STEP_REDUCE:
        if (!execution->error) execution->error = compute(execution, step);
        break;
    case STEP_FENCE: break;
    }
    move_to(&execution->ended, state);
}

static void end_step(struct execution *execution, struct step_state *state) {
    const struct step *step = step_of(state);
    int error = MPI_SUCCESS;
    if (step->kind == STEP_TEAM) {
        error = state->team_step->run.error;
    } else if (state->message) {
        error = execution_check_message(execution, step, state->message);
        request_free(state->message);
    }
    if (unlikely(error) && !execution->error && !error_is_failure(error))
        error_raise_if_fatal(execution->comm, error);
    note_error(execution, error);
    list_remove(&state->link);
    execution->steps_left--;
    const struct edge *edges = execution->schedule->edges;
    for (int edge = step->dependents; edge != EDGE_NONE; edge = edges[edge].next) {
        struct step_state *dependent = &execution->states[edges[edge].step];
        if (--dependent->waits_for == 0) list_append(&execution->ready, &dependent->link);
    }
}

static struct step_state *first_of(const struct list *list) {
    return list_is_empty(list) ? NULL : CONTAINER_OF(list->next, struct step_state, link);
}

static process_t find_awaited(const struct execution *execution) {
    LIST_FOR_EACH (link, &execution->in_flight) {
        const struct step_state *state = CONTAINER_OF(link, struct step_state, link);
        if (step_of(state)->kind != STEP_TEAM) return state->message->peer;
    }
    return PROCESS_UNKNOWN;
}

static bool advance(struct task *task) {
    struct execution *execution = CONTAINER_OF(task, struct execution, task);
    for (;;) {
        if (first_of(&execution->ended))
            end_step(execution, first_of(&execution->ended));
        else if (first_of(&execution->ready))
            begin_step(execution, first_of(&execution->ready));
        else
            break;
    }
    task_cancel(task);
    execution->awaited = find_awaited(execution);
    const struct binding *receive = &execution->buffers[BUFFER_RECEIVE];
    if (execution->steps_left == 0 && !execution->error && receive->is_written)
        binding_unpack(receive);
    execution->report(execution);
    return true;
}

void execution_start(struct execution *execution) {
    const struct binding *receive = &execution->buffers[BUFFER_RECEIVE];
    binding_pack(&execution->buffers[BUFFER_SEND]);
    if (execution->call->in_place || !receive->is_written) binding_pack(receive);
    execution->error = MPI_SUCCESS;
    execution->steps_left = execution->schedule->step_count;
    for (int i = 0; i < execution->schedule->step_count; i++) {
        struct step_state *state = &execution->states[i];
        state->waits_for = step_of(state)->dependency_count;
        if (state->waits_for == 0) list_append(&execution->ready, &state->link);
        if (step_of(state)->kind == STEP_TEAM) queue_team_step(execution, state);
    }
    advance(&execution->task);
}

/* The steps' states, the team steps and the scratch space share one allocation. */
static int allocate_states(struct execution *execution) {
    const struct schedule *schedule = execution->schedule;
    size_t state_bytes = (size_t)schedule->step_count * sizeof(struct step_state);
    size_t team_bytes = (size_t)schedule->team_step_count * sizeof(struct team_step);
    int64_t scratch_offset = round_up((int64_t)(state_bytes + team_bytes) + 1, CACHE_LINE);
    execution->states =
        malloc((size_t)(scratch_offset + (execution->gpu ? 0 : schedule->scratch_bytes)));
    if (!execution->states) return error_no_memory("a collective's working space");
    struct binding *scratch = &execution->buffers[BUFFER_SCRATCH];
    scratch->packed = address_add(execution->states, scratch_offset);
    if (execution->gpu && !binding_allocate(scratch, schedule->scratch_bytes))
        return error_no_memory("a collective's working space");
    struct team_step *team_steps = address_add(execution->states, (int64_t)state_bytes);
    for (int i = 0; i < schedule->step_count; i++) {
        execution->states[i] = (struct step_state){.execution = execution};
        if (schedule->steps[i].kind == STEP_TEAM) execution->states[i].team_step = team_steps++;
    }
    return MPI_SUCCESS;
}

int execution_init(struct execution *execution, struct schedule *schedule,
                   const struct pieces *send, const struct pieces *receive) {
    execution->schedule = schedule;
    execution->states = NULL;
    list_init(&execution->ready);
    list_init(&execution->in_flight);
    list_init(&execution->ended);
    task_init(&execution->task, advance);
    struct binding *buffers = execution->buffers;
    const struct coll_call *call = execution->call;
    int error = binding_init(&buffers[BUFFER_SEND], schedule, &call->send, send, execution->gpu);
    int receive_error =
        binding_init(&buffers[BUFFER_RECEIVE], schedule, &call->receive, receive, execution->gpu);
    buffers[BUFFER_SCRATCH] = (struct binding){.gpu = execution->gpu};
    if (!error) error = receive_error;
    return error ? error : allocate_states(execution);
}

void execution_destroy(struct execution *execution) {
    if (!execution->schedule) return;
    for (int i = 0; i < BUFFER_COUNT; i++) binding_destroy(&execution->buffers[i]);
    free(execution->states);
    object_release(execution->schedule);
    execution->schedule = NULL;
}
