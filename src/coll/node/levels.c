#include "coll/node/levels.h"

#include "coll/algorithms/tree.h"

/* 0 if some member is bound to none. */
static int count_domains(const struct place *places, int size, enum level level) {
    int count = 0;
    for (int member = 0; member < size; member++) {
        int first = 0;
        if (places[member].at[level] == PLACE_UNBOUND) return 0;
        while (places[first].at[level] != places[member].at[level]) first++;
        count += first == member;
    }
    return count;
}

unsigned levels_find_splits(const struct place *places, int size) {
    _Static_assert(LEVEL_L3 - LEVEL_HOST < MOST_LEVELS, "each kind of domain may add a level");
    unsigned splits = 0;
    for (enum level level = LEVEL_PACKAGE; level <= LEVEL_L3; level++) {
        int domains = count_domains(places, size, level);
        int groups = domains > 1 ? power_of_two_above(domains) : 0;
        if (2 * groups <= size) splits |= (unsigned)groups;
    }
    return splits;
}

void levels_init(struct team_levels *levels, int size, int me, unsigned splits,
                 struct tree_leaf *leaves) {
    struct span all = {0, size};
    struct split groups = span_split(all, power_of_two_below((int)splits | 1));
    int group = split_find(groups, me);
    struct span own = split_part(groups, group);
    int seat = me - own.first;
    levels->count = 1;
    levels->at[0] =
        (struct team_level){leaves, own.count, seat, size / groups.count, groups.count, me, me + 1};
    tree_list_leaves(own.count, leaves);
    for (int i = 0; i < own.count; i++) leaves++->member += own.first;
    for (int nodes = groups.count, wider; nodes > 1; nodes = wider) {
        wider = power_of_two_below(((int)splits | 1) & (nodes - 1));
        int radix = nodes / wider, stride = groups.count / nodes, digit = group / stride % radix;
        struct span node = split_part(span_split(all, nodes), group / stride);
        levels->at[levels->count++] = (struct team_level){
            leaves, radix, digit, radix, wider, node.first, node.first + node.count};
        tree_list_leaves(radix, leaves);
        for (int i = 0; i < radix; i++)
            leaves++->member = split_part(groups, group + (i - digit) * stride).first + seat;
    }
}

static int entry_of(const struct team_level *level, int root) {
    return root >= level->first && root < level->end ? root : level->first;
}

int levels_source(const struct team_levels *levels, int root, bool *relays) {
    enum { ABOVE_GROUPS = 2 };
    int me = levels->at[0].first, level = ABOVE_GROUPS;
    while (level < levels->count && entry_of(&levels->at[level], root) == me) level++;
    *relays = level > ABOVE_GROUPS || me == root;
    return level < levels->count ? entry_of(&levels->at[level], root) : root;
}
