/* K-nomial trees. A span's leader deals with the head of each of its parts, which then leads that
 * part. The leader heads its own part, so any root works without renumbering, and a subtree's
 * blocks are always adjacent. */
#include "coll/algorithms/algorithms.h"
#include "coll/algorithms/tree.h"

static int head_of(struct span part, int leader) {
    return span_holds(part, leader) ? leader : part.first;
}

static struct span everyone(const struct problem *problem) {
    return (struct span){0, problem->subgroup.size};
}

/* The members whose data passes through this one. */
static struct span own_subtree(const struct problem *problem) {
    struct span span = everyone(problem);
    while (head_of(span, problem->root) != problem->subgroup.me) {
        struct split split = span_split(span, problem->radix);
        span = split_part(split, split_find(split, problem->subgroup.me));
    }
    return span;
}

/* The root has all the blocks. Other members keep their subtree's in scratch space, but a leaf
 * keeps its one block in `own`. */
static struct pieces subtree_blocks(struct schedule *schedule, const struct problem *problem,
                                    struct pieces blocks, struct region own) {
    if (problem->subgroup.me == problem->root) return blocks;
    struct span subtree = own_subtree(problem);
    if (subtree.count > 1)
        own = schedule_scratch(schedule, pieces_run(&blocks, subtree.first, subtree.count).bytes);
    blocks.whole = region_part(own, -pieces_offset(&blocks, subtree.first), blocks.whole.bytes);
    return blocks;
}

/* Sends each part its blocks, or in a broadcast all of `data`. */
static void fan_out(struct schedule *schedule, const struct problem *problem,
                    const struct pieces *data) {
    int me = problem->subgroup.me;
    for (struct span span = everyone(problem); span.count > 1;) {
        struct split split = span_split(span, problem->radix);
        int leader = head_of(span, problem->root);
        for (int i = 0; i < split.count; i++) {
            struct span part = split_part(split, i);
            if (span_holds(part, me)) span = part;
            int head = head_of(part, leader);
            if (head == leader || (me != leader && me != head)) continue;
            struct region share = problem->kind == COLL_BCAST
                                      ? data->whole
                                      : pieces_run(data, part.first, part.count);
            if (me == leader)
                send_to(schedule, problem, head, share);
            else
                receive_from(schedule, problem, leader, share);
        }
    }
}

void knomial_bcast(struct schedule *schedule, const struct problem *problem) {
    fan_out(schedule, problem, &problem->output);
}

void knomial_scatter(struct schedule *schedule, const struct problem *problem) {
    struct pieces blocks = subtree_blocks(schedule, problem, problem->input, problem->output.whole);
    fan_out(schedule, problem, &blocks);
    schedule_copy(schedule, problem->output.whole, pieces_at(&blocks, problem->subgroup.me));
}

static void gather_span(struct schedule *schedule, const struct problem *problem, struct span span,
                        const struct pieces *blocks) {
    if (span.count == 1) return;
    int me = problem->subgroup.me, leader = head_of(span, problem->root);
    struct split split = span_split(span, problem->radix);
    gather_span(schedule, problem, split_part(split, split_find(split, me)), blocks);
    for (int i = 0; i < split.count; i++) {
        struct span part = split_part(split, i);
        int head = head_of(part, leader);
        if (head == leader) continue;
        if (me == head)
            send_to(schedule, problem, leader, pieces_run(blocks, part.first, part.count));
        if (me == leader)
            receive_from(schedule, problem, head, pieces_run(blocks, part.first, part.count));
    }
}

void knomial_gather(struct schedule *schedule, const struct problem *problem) {
    struct pieces blocks = subtree_blocks(schedule, problem, problem->output, problem->input.whole);
    place_own_block(schedule, problem, &blocks);
    gather_span(schedule, problem, everyone(problem), &blocks);
}

/* Through one member, as that needs the fewest pairs to set up rings. */
void knomial_allgather(struct schedule *schedule, const struct problem *problem) {
    struct problem half = *problem;
    half.kind = COLL_GATHER;
    knomial_gather(schedule, &half);
    half.kind = COLL_BCAST;
    knomial_bcast(schedule, &half);
}

/* Returns where the span's value is, if this member leads the span. */
static struct region reduce_span(struct schedule *schedule, const struct problem *problem,
                                 struct span span) {
    if (span.count == 1) return problem->input.whole;
    int me = problem->subgroup.me, leader = head_of(span, problem->root);
    struct split split = span_split(span, power_of_two_below(problem->radix));
    int own = split_find(split, me);
    struct region value = reduce_span(schedule, problem, split_part(split, own));
    if (me != leader) {
        if (me == head_of(split_part(split, own), leader))
            send_to(schedule, problem, leader, value);
        return value;
    }
    struct operands operands = operands_create(schedule, split.count, own, value);
    for (int i = 0; i < split.count; i++)
        if (i != own)
            receive_from(schedule, problem, split_part(split, i).first,
                         pieces_at(&operands.slots, i));
    value = span.count == problem->subgroup.size ? problem->output.whole
                                                 : pieces_at(&operands.slots, own);
    operands_reduce(schedule, &operands, value);
    return value;
}

void knomial_reduce(struct schedule *schedule, const struct problem *problem) {
    struct region value = reduce_span(schedule, problem, everyone(problem));
    if (problem->subgroup.me == problem->root)
        schedule_copy(schedule, problem->output.whole, value);
}

void knomial_allreduce(struct schedule *schedule, const struct problem *problem) {
    struct problem half = *problem;
    half.root = 0;
    knomial_reduce(schedule, &half);
    half.kind = COLL_BCAST;
    knomial_bcast(schedule, &half);
}

/* The root deals the data out among the others, who pool it. Counting the root as the last member
 * leaves it out of the allgather, so it never writes to its buffer. */
static void scatter_and_pool(struct schedule *schedule, const struct problem *problem,
                             builder *allgather) {
    int size = problem->subgroup.size, shift = problem->root + 1;
    if (size == 1) return;
    struct problem phase = *problem;
    phase.kind = COLL_SCATTER;
    phase.subgroup.me = subgroup_after(&problem->subgroup, -shift);
    phase.subgroup.shift = shift;
    phase.subgroup.period = size;
    phase.root = size - 1;
    phase.output = pieces_even(problem->output.whole, size - 1, 1);
    fan_out(schedule, &phase, &phase.output);
    if (phase.subgroup.me == phase.root) return;

    /* Blocks that a member passed on arrive again, which is cheaper than tracking them. */
    phase.kind = COLL_ALLGATHER;
    phase.subgroup.size = size - 1;
    phase.input = pieces_one(pieces_at(&phase.output, phase.subgroup.me));
    allgather(schedule, &phase);
}

void scatter_bruck_bcast(struct schedule *schedule, const struct problem *problem) {
    scatter_and_pool(schedule, problem, bruck_allgather);
}

void scatter_ring_bcast(struct schedule *schedule, const struct problem *problem) {
    scatter_and_pool(schedule, problem, ring_allgather);
}
