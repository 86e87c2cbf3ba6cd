/* Algorithms in which each block is a message of its own. */
#include "coll/algorithms/algorithms.h"
#include "coll/algorithms/tree.h"
#include "core/topology.h"

void direct_gather(struct schedule *schedule, const struct problem *problem) {
    const struct subgroup *subgroup = &problem->subgroup;
    if (subgroup->me != problem->root) {
        send_to(schedule, problem, problem->root, problem->input.whole);
        return;
    }
    for (int i = 0; i < subgroup->size; i++)
        if (i != subgroup->me) receive_from(schedule, problem, i, pieces_at(&problem->output, i));
    place_own_block(schedule, problem, &problem->output);
}

void direct_scatter(struct schedule *schedule, const struct problem *problem) {
    const struct subgroup *subgroup = &problem->subgroup;
    if (subgroup->me != problem->root) {
        receive_from(schedule, problem, problem->root, problem->output.whole);
        return;
    }
    for (int i = 0; i < subgroup->size; i++)
        if (i != subgroup->me) send_to(schedule, problem, i, input_for(problem, i));
    schedule_copy(schedule, problem->output.whole, input_for(problem, subgroup->me));
}

/* Members start with different partners, so that no one gets all the first messages. */
static void exchange(struct schedule *schedule, const struct problem *problem,
                     const struct pieces *arrivals, int at_once) {
    const struct subgroup *subgroup = &problem->subgroup;
    for (int i = 1; i < subgroup->size; i++) {
        int from = subgroup_after(subgroup, -i), to = subgroup_after(subgroup, i);
        receive_from(schedule, problem, from, pieces_at(arrivals, from));
        send_to(schedule, problem, to, input_for(problem, to));
        if (i % at_once == 0) schedule_fence(schedule);
    }
}

static void exchange_blocks(struct schedule *schedule, const struct problem *problem, int at_once) {
    int me = problem->subgroup.me;
    exchange(schedule, problem, &problem->output, at_once);
    schedule_copy(schedule, pieces_at(&problem->output, me), input_for(problem, me));
}

void direct_exchange(struct schedule *schedule, const struct problem *problem) {
    exchange_blocks(schedule, problem, problem->subgroup.size);
}

void pairwise_alltoall(struct schedule *schedule, const struct problem *problem) {
    exchange_blocks(schedule, problem, problem->radix);
}

void direct_reduce_scatter(struct schedule *schedule, const struct problem *problem) {
    const struct subgroup *subgroup = &problem->subgroup;
    struct operands operands =
        operands_create(schedule, subgroup->size, subgroup->me, input_for(problem, subgroup->me));
    exchange(schedule, problem, &operands.slots, subgroup->size);
    operands_reduce(schedule, &operands, problem->output.whole);
}

void ring_allgather(struct schedule *schedule, const struct problem *problem) {
    const struct subgroup *subgroup = &problem->subgroup;
    const struct pieces *blocks = &problem->output;
    place_own_block(schedule, problem, blocks);
    for (int i = 1; i < subgroup->size; i++) {
        send_to(schedule, problem, subgroup_after(subgroup, 1),
                pieces_at(blocks, subgroup_after(subgroup, 1 - i)));
        receive_from(schedule, problem, subgroup_after(subgroup, -1),
                     pieces_at(blocks, subgroup_after(subgroup, -i)));
    }
}

/* What a grid neighbour sends downwards comes from above. This order matches the two messages even
 * if one rank is the neighbour on both sides. */
int neighbor_receive_order(const struct topology *topology, int turn) {
    return topology->kind == MPI_CART ? turn ^ 1 : turn;
}

void neighbor_build(struct schedule *schedule, const struct problem *problem,
                    const struct topology *topology) {
    for (int i = 0; i < topology->source_count; i++) {
        int block = neighbor_receive_order(topology, i);
        if (topology->sources[block] != MPI_PROC_NULL)
            schedule_receive(schedule, topology->sources[block],
                             pieces_at(&problem->output, block));
    }
    for (int i = 0; i < topology->destination_count; i++)
        if (topology->destinations[i] != MPI_PROC_NULL)
            schedule_send(schedule, topology->destinations[i], input_for(problem, i));
}
