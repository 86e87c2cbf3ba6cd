/* Choosing an algorithm. Every rank must reach the same choice, so it depends only on facts that
 * they all know. Needs no job. */
#pragma once

#include "coll/hierarchy/hierarchy.h"
#include "coll/selection/table.h"

/* Which tree a collective must compute. */
enum order {
    ORDER_ANY,     /* it reduces nothing, or the grouping cannot change the result */
    ORDER_BY_HOST, /* the placement's */
    ORDER_BY_RANK, /* the plain one over rank order */
};

struct question {
    enum coll_kind kind;
    int64_t bytes; /* as coll_bytes gives them */
    int size;
    const struct placement *placement; /* may be NULL if there is one host */
    enum order order;
    bool crowded; /* counts only on one host, since hosts may differ */
    bool may_use_team;
    bool on_gpu; /* asks the rules for device memory; if none applies, the choice has no rule */
    bool may_offload; /* UCC is at hand, and has the operation */
};

struct choice {
    const struct rule *rule;
    const struct algorithm *algorithm;
    int radix;
    /* Whether the algorithm runs over a hierarchy. That is as the rule says, unless the
     * hierarchy would be trivial or the order decides. */
    bool is_composed;
    struct grouping grouping;
    int leaders;
    struct range bytes; /* the sizes that get this same choice */
};

/* The table must end with the built-in rules. Not for neighbourhood collectives. */
struct choice select_algorithm(const struct table *table, const struct question *question);

static inline bool choice_is_offload(const struct choice *choice) {
    return choice->algorithm == &algorithms[ALGORITHM_OFFLOAD];
}

static inline bool choice_is_team(const struct choice *choice) {
    return choice->algorithm == &algorithms[ALGORITHM_TEAM];
}
