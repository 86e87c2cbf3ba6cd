/* Reductions of long vectors. The value of each node of the tree is spread over the node's members
 * in even slices, so every member does the same work whatever their number. The halves of a node
 * take its slices alternately, which leaves a member's slice almost inside the one it held in its
 * half: it keeps about half of its data, and trades the rest with a few others. */
#include "coll/algorithms/algorithms.h"
#include "coll/algorithms/tree.h"

/* A vector dealt out to the members of a span. Its pieces are ranges of the input. */
struct spread {
    struct span span;
    struct pieces pieces;
    bool alternates; /* otherwise the members take the pieces in order */
};

/* A range of the vector, and where this member has it. */
struct holding {
    struct region range, place;
};

static struct spread node_spread(const struct problem *problem, struct span node) {
    return (struct spread){node, pieces_even(problem->input.whole, node.count, problem->unit),
                           true};
}

static int holder_of(const struct spread *spread, int piece) {
    struct span span = spread->span;
    if (!spread->alternates) return span.first + piece;
    for (; span.count > 1; piece /= 2) span = span_half(span, piece % 2);
    return span.first;
}

static struct region own_range(const struct problem *problem, const struct spread *spread) {
    int me = problem->subgroup.me, piece = 0;
    struct span span = spread->span;
    if (!span_holds(span, me)) return region_part(spread->pieces.whole, 0, 0);
    if (!spread->alternates) return pieces_at(&spread->pieces, me - span.first);
    for (int bit = 1; span.count > 1; bit *= 2) {
        bool right = !span_holds(span_half(span, false), me);
        piece += right ? bit : 0;
        span = span_half(span, right);
    }
    return pieces_at(&spread->pieces, piece);
}

static struct region place_of(struct holding holding, struct region range) {
    return region_part(holding.place, range.offset - holding.range.offset, range.bytes);
}

/* Sends each other member of the spread its share of the holding, or receives that share. */
static void trade(struct schedule *schedule, const struct problem *problem, struct holding holding,
                  const struct spread *spread, typeof(send_to) *transfer) {
    if (holding.range.bytes == 0) return;
    int last = pieces_find(&spread->pieces, region_end(holding.range) - 1);
    for (int i = pieces_find(&spread->pieces, holding.range.offset); i <= last; i++) {
        struct region share = region_overlap(pieces_at(&spread->pieces, i), holding.range);
        int member = holder_of(spread, i);
        if (member != problem->subgroup.me)
            transfer(schedule, problem, member, place_of(holding, share));
    }
}

static void copy_overlap(struct schedule *schedule, struct holding to, struct holding from) {
    struct region common = region_overlap(to.range, from.range);
    schedule_copy(schedule, place_of(to, common), place_of(from, common));
}

static struct holding in_output(const struct problem *problem, struct region range) {
    struct holding vector = {problem->input.whole, problem->output.whole};
    return (struct holding){range, place_of(vector, range)};
}

/* Returns this member's slice of the node's value. */
static struct holding reduce_node(struct schedule *schedule, const struct problem *problem,
                                  struct span node, bool into_output) {
    if (node.count == 1) return (struct holding){problem->input.whole, problem->input.whole};
    struct split split = span_split(node, power_of_two_below(problem->radix));
    int own = split_find(split, problem->subgroup.me);
    struct holding held = reduce_node(schedule, problem, split_part(split, own), false);
    struct spread spread = node_spread(problem, node);
    struct region range = own_range(problem, &spread);
    struct operands operands = operands_create(schedule, split.count, own, place_of(held, range));
    for (int i = 0; i < split.count; i++) {
        struct spread part = node_spread(problem, split_part(split, i));
        struct holding slot = {range, pieces_at(&operands.slots, i)};
        trade(schedule, problem, slot, &part, receive_from);
    }
    trade(schedule, problem, held, &spread, send_to);

    struct holding slice = {range, pieces_at(&operands.slots, own)};
    if (region_overlap(range, held.range).bytes < range.bytes) {
        copy_overlap(schedule, slice, held);
        operands.own_value = slice.place;
    }
    if (into_output) slice = in_output(problem, range);
    operands_reduce(schedule, &operands, slice.place);
    return slice;
}

/* The trades of reduce_node, backwards. */
static void gather_node(struct schedule *schedule, const struct problem *problem,
                        struct span node) {
    if (node.count == 1) return;
    struct split split = span_split(node, power_of_two_below(problem->radix));
    struct spread spread = node_spread(problem, node);
    struct span own = split_part(split, split_find(split, problem->subgroup.me));
    struct spread next = node_spread(problem, own);
    trade(schedule, problem, in_output(problem, own_range(problem, &next)), &spread, receive_from);
    for (int i = 0; i < split.count; i++) {
        struct spread part = node_spread(problem, split_part(split, i));
        trade(schedule, problem, in_output(problem, own_range(problem, &spread)), &part, send_to);
    }
    gather_node(schedule, problem, own);
}

void halving_allreduce(struct schedule *schedule, const struct problem *problem) {
    struct span all = {0, problem->subgroup.size};
    struct holding slice = reduce_node(schedule, problem, all, true);
    copy_overlap(schedule, in_output(problem, slice.range), slice);
    gather_node(schedule, problem, all);
}

/* Reduces, and moves the slices to the members whose output they are. */
static void reduce_to(struct schedule *schedule, const struct problem *problem,
                      struct spread owners) {
    struct spread all = node_spread(problem, (struct span){0, problem->subgroup.size});
    struct holding slice = reduce_node(schedule, problem, all.span, false);
    struct holding result = {own_range(problem, &owners), problem->output.whole};
    trade(schedule, problem, result, &all, receive_from);
    trade(schedule, problem, slice, &owners, send_to);
    copy_overlap(schedule, result, slice);
}

void halving_reduce(struct schedule *schedule, const struct problem *problem) {
    reduce_to(schedule, problem, (struct spread){{problem->root, 1}, problem->input, false});
}

void halving_reduce_scatter(struct schedule *schedule, const struct problem *problem) {
    reduce_to(schedule, problem,
              (struct spread){{0, problem->subgroup.size}, problem->input, false});
}
