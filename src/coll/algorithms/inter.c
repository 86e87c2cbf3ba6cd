/* Collectives between two groups. Data that a whole group shares or combines passes through the
 * group's rank 0, its leader. */
#include "coll/algorithms/algorithms.h"

static void within_group(struct schedule *schedule, const struct problem *problem,
                         enum coll_kind kind, struct pieces input, struct region output) {
    const struct algorithm *algorithm =
        &algorithms[kind == COLL_SCATTERV ? ALGORITHM_DIRECT : ALGORITHM_KNOMIAL];
    struct problem local = {kind,  problem->subgroup, 0, algorithm->radix, problem->unit,
                            input, pieces_one(output)};
    algorithm_build(algorithm, schedule, &local);
}

static int remote(const struct problem *problem, int rank) { return problem->subgroup.size + rank; }

static void send_blocks(struct schedule *schedule, const struct problem *problem, int count) {
    for (int i = 0; i < count; i++) {
        int to = (problem->subgroup.me + i) % count;
        schedule_send(schedule, remote(problem, to), input_for(problem, to));
    }
}

static void receive_blocks(struct schedule *schedule, const struct problem *problem, int count) {
    for (int i = 0; i < count; i++)
        schedule_receive(schedule, remote(problem, i), pieces_at(&problem->output, i));
}

static void send_reduced(struct schedule *schedule, const struct problem *problem, int to) {
    bool leads = problem->subgroup.me == 0;
    struct region value = schedule_scratch(schedule, leads ? problem->input.whole.bytes : 0);
    within_group(schedule, problem, COLL_REDUCE, pieces_one(problem->input.whole), value);
    if (leads) schedule_send(schedule, remote(problem, to), value);
}

static void share_output(struct schedule *schedule, const struct problem *problem) {
    within_group(schedule, problem, COLL_BCAST, problem->output, problem->output.whole);
}

static void receive_shared(struct schedule *schedule, const struct problem *problem, int from) {
    if (problem->subgroup.me == 0)
        schedule_receive(schedule, remote(problem, from), problem->output.whole);
    share_output(schedule, problem);
}

static void receive_scattered(struct schedule *schedule, const struct problem *problem) {
    struct pieces blocks = problem->input;
    if (problem->subgroup.me == 0) {
        blocks.whole = schedule_scratch(schedule, blocks.whole.bytes);
        schedule_receive(schedule, remote(problem, 0), blocks.whole);
    }
    within_group(schedule, problem, COLL_SCATTERV, blocks, problem->output.whole);
}

static void be_root(struct schedule *schedule, const struct problem *problem, int remote_size) {
    if (problem->kind == COLL_BCAST)
        schedule_send(schedule, remote(problem, 0), problem->output.whole);
    else if (problem->kind == COLL_REDUCE)
        schedule_receive(schedule, remote(problem, 0), problem->output.whole);
    else if (coll_traits[problem->kind].gathers)
        receive_blocks(schedule, problem, remote_size);
    else
        send_blocks(schedule, problem, remote_size);
}

static void serve_root(struct schedule *schedule, const struct problem *problem) {
    if (problem->kind == COLL_BCAST)
        receive_shared(schedule, problem, problem->root);
    else if (problem->kind == COLL_REDUCE)
        send_reduced(schedule, problem, problem->root);
    else if (coll_traits[problem->kind].gathers)
        schedule_send(schedule, remote(problem, problem->root), problem->input.whole);
    else
        schedule_receive(schedule, remote(problem, problem->root), problem->output.whole);
}

void inter_build(struct schedule *schedule, const struct problem *problem, int remote_size) {
    const struct coll_traits *traits = &coll_traits[problem->kind];
    if (traits->rooted) {
        if (problem->root == MPI_ROOT) be_root(schedule, problem, remote_size);
        if (problem->root >= 0) serve_root(schedule, problem);
    } else if (traits->gathers && traits->scatters) {
        receive_blocks(schedule, problem, remote_size);
        send_blocks(schedule, problem, remote_size);
    } else if (traits->gathers) {
        schedule_send(schedule, remote(problem, 0), problem->input.whole);
        if (problem->subgroup.me == 0) receive_blocks(schedule, problem, remote_size);
        share_output(schedule, problem);
    } else if (traits->scatters) {
        send_reduced(schedule, problem, 0);
        receive_scattered(schedule, problem);
    } else {
        send_reduced(schedule, problem, 0);
        receive_shared(schedule, problem, 0);
    }
}
