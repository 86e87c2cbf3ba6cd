/* Composed broadcasts, reductions and barriers. Long vectors are cut into fragments, each of which
 * moves on to the next level as soon as it is through one. */
#include "coll/hierarchy/composer.h"

enum { FRAGMENT_BYTES = 128 * KIB, FRAGMENT_LIMIT = 16, SHORT_BYTES = 256 };

/* Fragment f is the business of each host's leader f % leaders. */
static int fragment_count(const struct composer *composer) {
    int64_t wanted = divide_up(composer->problem->output.whole.bytes, FRAGMENT_BYTES);
    return (int)round_up(min64(wanted, FRAGMENT_LIMIT), composer->composition->leaders);
}

static struct pieces fragment(const struct composer *composer, struct region vector, int index) {
    struct pieces all = pieces_even(vector, fragment_count(composer), composer->problem->unit);
    return pieces_one(pieces_at(&all, index));
}

static bool has_one_host(const struct composer *composer) {
    return composer->placement->host_count == 1;
}

static int tiers_below_top(const struct composer *composer) {
    const struct hierarchy *hierarchy = composer->hierarchy;
    return hierarchy->tier_count - (has_one_host(composer) && hierarchy->reaches_top);
}

static struct subgroup tier_at(const struct composer *composer, int index) {
    return composer->hierarchy->tiers[index].subgroup;
}

static struct subgroup top_subgroup(const struct composer *composer, int fragment_index) {
    if (!has_one_host(composer))
        return compose_rail(composer, fragment_index % composer->composition->leaders);
    if (!composer->hierarchy->reaches_top) return (struct subgroup){.me = -1};
    return tier_at(composer, composer->hierarchy->tier_count - 1);
}

static int leader_of(const struct composer *composer, struct subgroup tier, int fragment_index) {
    return fragment_index % composer->composition->leaders % tier.size;
}

/* Returns where a leader has the value of the ranks below it. */
static struct region reduce_to_leaders(const struct composer *composer) {
    struct region value = composer->problem->input.whole;
    for (int t = 0; t < tiers_below_top(composer); t++) {
        struct subgroup tier = tier_at(composer, t);
        struct region result = value; /* only leaders write to it */
        if (tier.me < composer->composition->leaders)
            result = schedule_scratch(composer->schedule, value.bytes);
        for (int f = 0; f < fragment_count(composer); f++)
            compose_below(composer, tier, COLL_REDUCE, leader_of(composer, tier, f),
                          fragment(composer, value, f), fragment(composer, result, f));
        value = result;
    }
    return value;
}

void compose_allreduce(const struct composer *composer) {
    struct region value = reduce_to_leaders(composer), output = composer->problem->output.whole;
    for (int f = 0; f < fragment_count(composer); f++)
        compose_top(composer, top_subgroup(composer, f), composer->problem->kind, 0,
                    fragment(composer, value, f), fragment(composer, output, f));
    for (int t = tiers_below_top(composer) - 1; t >= 0; t--)
        for (int f = 0; f < fragment_count(composer); f++) {
            struct subgroup tier = tier_at(composer, t);
            struct pieces data = fragment(composer, output, f);
            compose_below(composer, tier, COLL_BCAST, leader_of(composer, tier, f), data, data);
        }
}

/* The tree does not bend towards the root, so the result reaches it from its host's leader. */
void compose_reduce(const struct composer *composer) {
    const struct placement *placement = composer->placement;
    int me = composer->hierarchy->rank, root = composer->problem->root;
    int host = placement_host_of(placement, root), leader = placement_rank_on(placement, host, 0);
    struct region value = reduce_to_leaders(composer), result = composer->problem->output.whole;
    if (me == leader && me != root) result = schedule_scratch(composer->schedule, result.bytes);
    struct subgroup top = top_subgroup(composer, 0);
    for (int f = 0; f < fragment_count(composer); f++) {
        struct pieces part = fragment(composer, result, f);
        compose_top(composer, top, COLL_REDUCE, host, fragment(composer, value, f), part);
        if (me == leader && me != root) schedule_send(composer->schedule, root, part.whole);
        if (me == root && me != leader) schedule_receive(composer->schedule, leader, part.whole);
    }
}

/* Level tiers_below_top is the top. Takes part only in the given role. */
static void bcast_level(const struct composer *composer, int level, bool as_source) {
    const struct problem *problem = composer->problem;
    bool is_top = level == tiers_below_top(composer);
    struct subgroup subgroup = is_top ? top_subgroup(composer, 0) : tier_at(composer, level);
    int source = is_top && !has_one_host(composer)
                     ? placement_host_of(composer->placement, problem->root)
                     : hierarchy_entry(composer->hierarchy, &subgroup, problem->root);
    if ((subgroup.me == source) != as_source) return;
    for (int f = 0; f < fragment_count(composer); f++) {
        struct pieces data = fragment(composer, problem->output.whole, f);
        (is_top ? compose_top : compose_below)(composer, subgroup, COLL_BCAST, source, data, data);
    }
}

/* A rank gets the data in just one of its groups, and passes it on in the others, the widest first.
 * But a short message is left in the host's slots in a fraction of the time that a send to another
 * host takes, so that send comes last. */
void compose_bcast(const struct composer *composer) {
    int top = tiers_below_top(composer);
    bool is_top_last = !has_one_host(composer) && composer->composition->has_teams &&
                       composer->problem->output.whole.bytes <= SHORT_BYTES;
    for (int level = top; level >= 0; level--) bcast_level(composer, level, false);
    for (int level = top - is_top_last; level >= 0; level--) bcast_level(composer, level, true);
    if (is_top_last) bcast_level(composer, top, true);
}
