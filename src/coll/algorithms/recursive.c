/* Recursive k-ing. Once all members of each part have their part's data, each fetches the other
 * parts' from one partner in each. Parts differ by at most one member, so no one serves more than
 * two partners in a part, and no count needs extra rounds. */
#include "coll/algorithms/algorithms.h"
#include "coll/algorithms/tree.h"

static void swap_with_part(struct schedule *schedule, const struct problem *problem,
                           struct span own, struct span other, struct region ours,
                           struct region theirs) {
    int seat = problem->subgroup.me - own.first;
    for (int i = seat; i < other.count; i += own.count)
        send_to(schedule, problem, other.first + i, ours);
    receive_from(schedule, problem, other.first + seat % other.count, theirs);
}

/* Returns where the span's value is. */
static struct region reduce_span(struct schedule *schedule, const struct problem *problem,
                                 struct span span) {
    if (span.count == 1) return problem->input.whole;
    struct split split = span_split(span, power_of_two_below(problem->radix));
    int own = split_find(split, problem->subgroup.me);
    struct region value = reduce_span(schedule, problem, split_part(split, own));
    struct operands operands = operands_create(schedule, split.count, own, value);
    for (int i = 1; i < split.count; i++) {
        int other = (own + i) % split.count;
        swap_with_part(schedule, problem, split_part(split, own), split_part(split, other), value,
                       pieces_at(&operands.slots, other));
    }
    value = span.count == problem->subgroup.size ? problem->output.whole
                                                 : pieces_at(&operands.slots, own);
    operands_reduce(schedule, &operands, value);
    return value;
}

void recursive_allreduce(struct schedule *schedule, const struct problem *problem) {
    struct region value = reduce_span(schedule, problem, (struct span){0, problem->subgroup.size});
    schedule_copy(schedule, problem->output.whole, value);
}

static void gather_span(struct schedule *schedule, const struct problem *problem,
                        struct span span) {
    if (span.count == 1) return;
    struct split split = span_split(span, problem->radix);
    int index = split_find(split, problem->subgroup.me);
    struct span own = split_part(split, index);
    gather_span(schedule, problem, own);
    for (int i = 1; i < split.count; i++) {
        struct span other = split_part(split, (index + i) % split.count);
        swap_with_part(schedule, problem, own, other,
                       pieces_run(&problem->output, own.first, own.count),
                       pieces_run(&problem->output, other.first, other.count));
    }
}

void recursive_allgather(struct schedule *schedule, const struct problem *problem) {
    place_own_block(schedule, problem, &problem->output);
    gather_span(schedule, problem, (struct span){0, problem->subgroup.size});
}
