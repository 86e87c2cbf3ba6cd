#include "coll/algorithms/tree.h"

struct span split_part(struct split split, int index) {
    struct span span = split.span;
    if (split.count != power_of_two_below(split.count)) {
        int start = (int)((int64_t)span.count * index / split.count);
        int end = (int)((int64_t)span.count * (index + 1) / split.count);
        return (struct span){span.first + start, end - start};
    }
    for (int bit = split.count / 2; bit; bit /= 2) span = span_half(span, index & bit);
    return span;
}

int split_find(struct split split, int member) {
    int index = 0;
    while (!span_holds(split_part(split, index), member)) index++;
    return index;
}

struct operands operands_create(struct schedule *schedule, int count, int own,
                                struct region value) {
    struct region slots = schedule_scratch(schedule, count * value.bytes);
    return (struct operands){pieces_even(slots, count, 1), own, value};
}

static void reduce_node(struct schedule *schedule, const struct operands *operands,
                        struct span node, struct region result) {
    struct region values[2];
    for (int side = 0; side < 2; side++) {
        struct span half = span_half(node, side);
        values[side] = pieces_at(&operands->slots, half.first);
        if (half.count > 1)
            reduce_node(schedule, operands, half, values[side]);
        else if (half.first == operands->own)
            values[side] = operands->own_value;
    }
    schedule_reduce(schedule, result, values[0], values[1]);
}

void operands_reduce(struct schedule *schedule, const struct operands *operands,
                     struct region result) {
    if (operands->slots.count == 1)
        schedule_copy(schedule, result, operands->own_value);
    else
        reduce_node(schedule, operands, (struct span){0, operands->slots.count}, result);
}

static void count_merges(struct span node, struct tree_leaf *leaves) {
    if (node.count == 1) {
        leaves[node.first] = (struct tree_leaf){node.first, 0};
        return;
    }
    count_merges(span_half(node, false), leaves);
    count_merges(span_half(node, true), leaves);
    leaves[node.first + node.count - 1].merges++;
}

void tree_list_leaves(int count, struct tree_leaf *leaves) {
    count_merges((struct span){0, count}, leaves);
}

/* Each node ends with a run whose length is a power of two. */
void tree_list_scan_leaves(int last, struct tree_leaf *leaves) {
    for (int member = 0; member <= last; member++) leaves[member] = (struct tree_leaf){member, 0};
    for (int length = 1; length <= last; length *= 2)
        for (int end = last; end >= length; end -= 2 * length) leaves[end].merges++;
}
