#include "coll/schedule/schedule.h"

#include "base/error.h"

#include <stdlib.h>

static void destroy(struct object *object) {
    struct schedule *schedule = (struct schedule *)object;
    free(schedule->steps);
    free(schedule->edges);
    free(schedule);
}

int schedule_create(struct schedule **schedule) {
    *schedule = calloc(1, sizeof **schedule);
    if (!*schedule) return error_no_memory("a collective's schedule");
    object_init(&(*schedule)->object, destroy);
    return MPI_SUCCESS;
}

void *schedule_grow(struct schedule *schedule, void *array, int count, size_t element_size) {
    enum { FIRST_CAPACITY = 8 };
    bool is_full = count == 0 || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0);
    if (!is_full) return array;
    void *grown = reallocarray(array, count ? 2 * (size_t)count : FIRST_CAPACITY, element_size);
    if (!grown) schedule->out_of_memory = true;
    return grown ? grown : array;
}

static void append(struct schedule *schedule, struct step step) {
    if (step.kind != STEP_FENCE && step.output.bytes == 0 && step.input.bytes == 0) return;
    schedule->steps = schedule_grow(schedule, schedule->steps, schedule->step_count, sizeof step);
    if (schedule->out_of_memory) return;
    step.dependents = EDGE_NONE;
    schedule->steps[schedule->step_count++] = step;
    schedule->team_step_count += step.kind == STEP_TEAM;
}

void schedule_send(struct schedule *schedule, int peer, struct region data) {
    append(schedule, (struct step){STEP_SEND, .input = data, .peer = peer});
}

void schedule_receive(struct schedule *schedule, int peer, struct region data) {
    append(schedule, (struct step){STEP_RECEIVE, .output = data, .peer = peer});
}

static bool follows(struct region second, struct region first) {
    return second.buffer == first.buffer && second.offset == region_end(first);
}

void schedule_copy(struct schedule *schedule, struct region to, struct region from) {
    if (to.buffer == from.buffer && to.offset == from.offset) return;
    struct step *last = schedule->step_count ? &schedule->steps[schedule->step_count - 1] : NULL;
    if (last && last->kind == STEP_COPY && to.buffer != from.buffer && follows(to, last->output) &&
        follows(from, last->input))
        last->output.bytes = last->input.bytes += from.bytes;
    else
        append(schedule, (struct step){STEP_COPY, .output = to, .input = from});
}

void schedule_reduce(struct schedule *schedule, struct region result, struct region left,
                     struct region right) {
    append(schedule, (struct step){STEP_REDUCE, .output = result, .input = left, .operand = right});
}

void schedule_team(struct schedule *schedule, struct team_call call, struct region output,
                   struct region input) {
    append(schedule, (struct step){STEP_TEAM, .output = output, .input = input, .team = call});
}

void schedule_fence(struct schedule *schedule) {
    append(schedule, (struct step){.kind = STEP_FENCE});
}

struct region schedule_scratch(struct schedule *schedule, int64_t bytes) {
    struct region region = {BUFFER_SCRATCH, schedule->scratch_bytes, bytes};
    schedule->scratch_bytes += round_up(bytes, sizeof(max_align_t));
    return region;
}
