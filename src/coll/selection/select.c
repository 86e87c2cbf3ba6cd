#include "coll/selection/select.h"

#include "coll/hierarchy/compose.h"

static int host_count(const struct question *question) {
    return question->placement ? question->placement->host_count : 1;
}

static bool applies_at_some_size(const struct rule *rule, const struct question *question) {
    if (!(rule->kinds >> question->kind & 1) || rule->on_gpu != question->on_gpu) return false;
    int hosts = host_count(question);
    bool has_team = question->may_use_team && hosts == 1 && question->size > 1;
    bool has_offload = question->may_offload && hosts > 1 && question->order == ORDER_ANY;
    const struct range *ranges = rule->ranges;
    return (has_team || rule->algorithm != &algorithms[ALGORITHM_TEAM]) &&
           (has_offload || rule->algorithm != &algorithms[ALGORITHM_OFFLOAD]) &&
           range_holds(ranges[FACT_RANKS], question->size) &&
           range_holds(ranges[FACT_HOSTS], hosts) &&
           range_holds(ranges[FACT_PER_HOST],
                       hosts == 1 ? question->size : question->placement->per_host) &&
           range_holds(ranges[FACT_CROWDED], hosts == 1 && question->crowded);
}

static void choose_hierarchy(struct choice *choice, const struct question *question) {
    const struct rule *rule = choice->rule;
    enum reach reach = compose_reach(question->kind, rule->algorithm);
    int hosts = host_count(question);
    if (reach == REACH_NONE || hosts == question->size) return;

    /* Flat algorithms compute the tree over rank order, and composed ones the placement's. */
    bool order_decides =
        question->order != ORDER_ANY && hosts > 1 && !question->placement->has_rank_tree;
    if (order_decides ? question->order == ORDER_BY_RANK : !rule->levels) return;

    if (hosts > 1 && compose_takes_leaders(question->kind))
        choice->leaders = (int)min64(rule->leaders, question->placement->per_host);
    if (reach == REACH_LEVELS && choice->leaders == 1) {
        unsigned levels = rule->levels & ~(1U << LEVEL_HOST);
        choice->grouping =
            (struct grouping){levels, rule->group_limit, levels && question->order != ORDER_ANY};
    }
    choice->is_composed = hosts > 1 || choice->grouping.levels || choice->grouping.limit;
}

struct choice select_algorithm(const struct table *table, const struct question *question) {
    struct range same = {0, INT64_MAX};
    const struct rule *rule = table->rules;
    for (;; rule++) {
        if (rule == table->rules + table->count) return (struct choice){.bytes = same};
        if (!applies_at_some_size(rule, question)) continue;
        struct range bytes = rule->ranges[FACT_BYTES];
        if (question->bytes < bytes.low) {
            same.high = min64(same.high, bytes.low - 1);
        } else if (question->bytes > bytes.high) {
            same.low = max64(same.low, bytes.high + 1);
        } else {
            same = (struct range){max64(same.low, bytes.low), min64(same.high, bytes.high)};
            break;
        }
    }
    struct choice choice = {rule, rule->algorithm, rule->radix, .leaders = 1, .bytes = same};
    choose_hierarchy(&choice, question);
    return choice;
}
