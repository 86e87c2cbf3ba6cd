/* The reduction tree. A run of members is reduced by halving it, the left half taking the odd one,
 * and combining (left op right). Algorithms choose only who computes each node, so they all give
 * the same bits. Siblings differ by at most one member, which keeps any count as efficient as a
 * power of two. */
#pragma once

#include "coll/schedule/schedule.h"

struct span {
    int first, count;
};

static inline bool span_holds(struct span span, int member) {
    return member >= span.first && member - span.first < span.count;
}

static inline struct span span_half(struct span span, bool right) {
    int left = span.count - span.count / 2;
    return right ? (struct span){span.first + left, span.count - left}
                 : (struct span){span.first, left};
}

static inline int power_of_two_below(int n) { return 1 << (31 - __builtin_clz((unsigned)n)); }

static inline int power_of_two_above(int n) { return n == 1 ? 1 : 2 * power_of_two_below(n - 1); }

/* A span in `radix` parts, or in single members if it has no more. If the radix is a power of two,
 * the parts are nodes of the tree, and the tree above them is the tree of that many members. */
struct split {
    struct span span;
    int count;
};

static inline struct split span_split(struct span span, int radix) {
    return (struct split){span, radix < span.count ? radix : span.count};
}

struct span split_part(struct split split, int index);
int split_find(struct split split, int member);

/* Values to reduce, one for each part of a split. This member's own need not lie in its slot. */
struct operands {
    struct pieces slots;
    int own;
    struct region own_value;
};

struct operands operands_create(struct schedule *schedule, int count, int own, struct region value);
void operands_reduce(struct schedule *schedule, const struct operands *operands,
                     struct region result);

/* The tree over `count` members, in the form that teams take. */
void tree_list_leaves(int count, struct tree_leaf *leaves);

/* The same for the scan of the members up to `last`, as dissemination computes it. Without its last
 * leaf and one of that leaf's merges, it is the exclusive scan. */
void tree_list_scan_leaves(int last, struct tree_leaf *leaves);
