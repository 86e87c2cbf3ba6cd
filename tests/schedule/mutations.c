/* Checks the checker: it must find each kind of fault, planted in schedules that it has passed. */
#include "checker.h"
#include "draw.h"
#include "support/expect.h"

#include <string.h>

static uint64_t generator;

/* Finds the dependencies and ordinals afresh, as if a builder had made the mistake. */
static void reseal(struct schedule *schedule) {
    schedule->edge_count = 0;
    for (struct step *step = schedule->steps; step < schedule->steps + schedule->step_count;
         step++) {
        step->dependency_count = 0;
        step->dependents = EDGE_NONE;
        if (step->kind == STEP_SEND || step->kind == STEP_RECEIVE) step->ordinal = 0;
    }
    EXPECT(!schedule_seal(schedule));
}

/* Each plants a fault at a step, or returns false if the step does not lend itself to that. */
typedef bool mutation(struct schedule *schedule, struct step *step);

static bool drop_step(struct schedule *schedule, struct step *step) {
    if (step->kind == STEP_FENCE) return false;
    schedule->team_step_count -= step->kind == STEP_TEAM;
    memmove(step, step + 1, (schedule->steps + --schedule->step_count - step) * sizeof *step);
    reseal(schedule);
    return true;
}

static bool change_peer(struct schedule *schedule, struct step *step) {
    if (step->kind != STEP_SEND && step->kind != STEP_RECEIVE) return false;
    step->peer ^= 1;
    reseal(schedule);
    return true;
}

static bool shorten_message(struct schedule *schedule, struct step *step) {
    if (step->kind != STEP_SEND) return false;
    step->input.bytes--;
    reseal(schedule);
    return true;
}

static bool shift_output(struct schedule *schedule, struct step *step) {
    if (step->output.bytes == 0) return false;
    step->output.offset++;
    reseal(schedule);
    return true;
}

static bool shift_input(struct schedule *schedule, struct step *step) {
    if (step->input.bytes == 0) return false;
    step->input.offset++;
    reseal(schedule);
    return true;
}

static bool swap_operands(struct schedule *schedule, struct step *step) {
    if (step->kind != STEP_REDUCE) return false;
    struct region left = step->input;
    step->input = step->operand;
    step->operand = left;
    reseal(schedule);
    return true;
}

static bool repeat_operand(struct schedule *schedule, struct step *step) {
    if (step->kind != STEP_REDUCE) return false;
    step->operand = step->input;
    reseal(schedule);
    return true;
}

static bool change_team_root(struct schedule *schedule, struct step *step) {
    if (step->kind != STEP_TEAM) return false;
    step->team.root = (step->team.root + 1) % step->team.size;
    reseal(schedule);
    return true;
}

/* Lets a step start at once, though it reads what an earlier one writes. */
static bool start_early(struct schedule *schedule, struct step *step) {
    bool reads_result = false;
    for (const struct step *earlier = schedule->steps; earlier < step; earlier++)
        reads_result |= region_overlap(earlier->output, step->input).bytes > 0;
    for (struct step *earlier = schedule->steps; reads_result && earlier < step; earlier++)
        for (int *link = &earlier->dependents; *link != EDGE_NONE;) {
            struct edge *edge = &schedule->edges[*link];
            if (&schedule->steps[edge->step] == step)
                *link = edge->next;
            else
                link = &edge->next;
        }
    if (reads_result) step->dependency_count = 0;
    return reads_result;
}

static struct world *built(struct scenario scenario) {
    struct world *world = world_create(&scenario);
    world_build(world);
    return world;
}

static void expect_fault(struct world *world, const char *words) {
    if (check_world(world) || !strstr(world->fault, words)) {
        scenario_print(&world->scenario);
        FAIL("expected a fault with \"%s\", but got \"%s\"", words, world->fault);
    }
    world_destroy(world);
}

/* Every step of these matters to the result. That is not so where data arrives twice, as in
 * barriers and scattered broadcasts, nor in exscan, which works out a value that no one needs. */
static struct scenario draw_victim(void) {
    static const int victims[][2] = {
        {COLL_BCAST, ALGORITHM_KNOMIAL},      {COLL_GATHER, ALGORITHM_KNOMIAL},
        {COLL_SCATTERV, ALGORITHM_DIRECT},    {COLL_ALLGATHERV, ALGORITHM_BRUCK},
        {COLL_ALLGATHERV, ALGORITHM_RING},    {COLL_ALLTOALL, ALGORITHM_BRUCK},
        {COLL_ALLTOALL, ALGORITHM_DIRECT},    {COLL_ALLTOALLV, ALGORITHM_PAIRWISE},
        {COLL_REDUCE, ALGORITHM_KNOMIAL},     {COLL_ALLREDUCE, ALGORITHM_RECURSIVE},
        {COLL_ALLREDUCE, ALGORITHM_HALVING},  {COLL_REDUCE_SCATTER, ALGORITHM_HALVING},
        {COLL_SCAN, ALGORITHM_DISSEMINATION},
    };
    const int *victim = victims[random_between(&generator, 0, LENGTH(victims) - 1)];
    struct scenario scenario = draw_call(&generator, victim[0], random_between(&generator, 2, 12));
    draw_machine(&generator, &scenario);
    scenario.rule = draw_rule(&generator, &algorithms[victim[1]]);
    scenario.in_place = false; /* or a lost copy might leave the right data */
    if (scenario.order == ORDER_ANY) scenario.order = ORDER_BY_HOST;
    return scenario;
}

static void test_mutation(mutation *mutate, const char *words) {
    for (int planted = 0; planted < 150;) {
        struct world *world = built(draw_victim());
        int rank = random_between(&generator, 0, world->scenario.size - 1);
        struct schedule *schedule = world->members[rank].schedule;
        int count = schedule->step_count;
        if (!count ||
            !mutate(schedule, &schedule->steps[random_between(&generator, 0, count - 1)])) {
            world_destroy(world);
            continue;
        }
        struct world *intact = built(world->scenario);
        if (!check_world(intact)) FAIL("before any mutation, %s", intact->fault);
        world_destroy(intact);
        expect_fault(world, words);
        planted++;
    }
}

static const struct region input = {BUFFER_SEND, 0, 8}, output = {BUFFER_RECEIVE, 0, 8};

/* Gives both ranks of an allreduce the steps that `write` makes up. */
static void expect_written_fault(void (*write)(struct schedule *, int rank), const char *words) {
    struct world *world = built((struct scenario){COLL_ALLREDUCE, 2, .count = 1, .unit = 8});
    for (int rank = 0; rank < 2; rank++) {
        struct schedule **schedule = &world->members[rank].schedule;
        object_release(*schedule);
        EXPECT(!schedule_create(schedule));
        write(*schedule, rank);
        EXPECT(!schedule_seal(*schedule));
    }
    expect_fault(world, words);
}

/* This is right for as long as sends are buffered. */
static void send_then_receive(struct schedule *schedule, int rank) {
    schedule_send(schedule, !rank, input);
    schedule_fence(schedule);
    schedule_receive(schedule, !rank, output);
    schedule_reduce(schedule, output, output, input);
}

static void add_own_twice(struct schedule *schedule, int rank) {
    schedule_send(schedule, !rank, input);
    schedule_receive(schedule, !rank, output);
    for (int i = 0; i < 2; i++) schedule_reduce(schedule, output, output, input);
}

static void receive_over_input(struct schedule *schedule, int rank) {
    schedule_copy(schedule, output, input);
    schedule_send(schedule, !rank, output);
    schedule_receive(schedule, !rank, input);
}

static void split_an_element(struct schedule *schedule, int rank) {
    schedule_send(schedule, !rank, input);
    schedule_receive(schedule, !rank, output);
    for (int at = 0; at < 8; at += 4)
        schedule_reduce(schedule, region_part(output, at, 4), region_part(output, at, 4),
                        region_part(input, at, 4));
}

/* Right in all but the order: these ranks' two trees differ. */
static void test_other_tree(enum order computed, enum order wanted) {
    struct world *world = built(
        (struct scenario){COLL_ALLREDUCE, 6, .count = 1, .unit = 8, .order = computed, .hosts = 3});
    world->scenario.order = wanted;
    expect_fault(world, "tree");
}

/* Without its last round, a barrier lets ranks leave before all have come. */
static void test_short_barrier(void) {
    struct world *world = built((struct scenario){COLL_BARRIER, 8, .rule = "all: dissemination"});
    for (int rank = 0; rank < 8; rank++) {
        struct schedule *schedule = world->members[rank].schedule;
        struct step *last_round = &schedule->steps[schedule->step_count - 4];
        EXPECT(last_round->kind == STEP_SEND);
        last_round[0] = last_round[3];
        last_round[0].input = last_round[-1].output;
        schedule->step_count -= 3;
        reseal(schedule);
    }
    expect_fault(world, "4 of 8");
}

int main(void) {
    generator = random_seed();
    test_mutation(drop_step, "");
    test_mutation(change_peer, "un"); /* unmatched, or unequal */
    test_mutation(shorten_message, "unequal");
    test_mutation(shift_output, "");
    test_mutation(shift_input, "");
    test_mutation(swap_operands, "not ");
    test_mutation(repeat_operand, "contributions");
    test_mutation(change_team_root, "unmatched");
    test_mutation(start_early, "conflict");
    expect_written_fault(send_then_receive, "deadlock");
    expect_written_fault(add_own_twice, "repeated");
    expect_written_fault(receive_over_input, "out of bounds");
    expect_written_fault(split_an_element, "part of an element");
    test_other_tree(ORDER_BY_HOST, ORDER_BY_RANK);
    test_other_tree(ORDER_BY_RANK, ORDER_BY_HOST);
    test_short_barrier();
}
