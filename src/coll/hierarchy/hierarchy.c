#include "coll/hierarchy/hierarchy.h"

#include "base/error.h"
#include "coll/algorithms/tree.h"

#include <stdlib.h>

/* A rank that still needs a leader. */
struct candidate {
    int domain, seat;
};

struct survey {
    struct hierarchy *hierarchy;
    struct grouping grouping;
    const struct place *places;
    int *next_member;
};

static int compare_candidates(const void *a, const void *b) {
    const struct candidate *left = a, *right = b;
    return left->domain != right->domain ? left->domain - right->domain : left->seat - right->seat;
}

static void sort(struct candidate *list, int count) {
    qsort(list, (size_t)count, sizeof *list, compare_candidates);
}

static void form_group(struct survey *survey, const struct candidate *list, int count,
                       enum level within) {
    if (count == 1) return;
    struct hierarchy *hierarchy = survey->hierarchy;
    struct subgroup subgroup = {count, -1, survey->next_member, .tier = hierarchy->tier_count};
    for (int i = 0; i < count; i++) {
        if (i > 0) hierarchy->leaders[list[i].seat] = list[0].seat;
        if (list[i].seat == hierarchy->host.me) subgroup.me = i;
    }
    hierarchy->reaches_top = subgroup.me >= 0; /* the highest group is formed last */
    if (subgroup.me < 0) return;
    for (int i = 0; i < count; i++) *survey->next_member++ = hierarchy->host.ranks[list[i].seat];
    hierarchy->tiers[hierarchy->tier_count++] = (struct tier){within, subgroup};
}

/* The highest level of the tree that has at least this many nodes. */
static struct split split_in_nodes(int count, int least) {
    return span_split((struct span){0, count}, power_of_two_above(least));
}

static void form_limited_groups(struct survey *survey, struct candidate *list, int count,
                                enum level within) {
    int limit = survey->grouping.limit;
    while (limit && count > limit) {
        struct split split = split_in_nodes(count, (int)divide_up(count, limit));
        for (count = 0; count < split.count; count++) {
            struct span part = split_part(split, count);
            form_group(survey, list + part.first, part.count, within);
            list[count] = list[part.first];
        }
    }
    form_group(survey, list, count, within);
}

static void forget_domains(struct candidate *list, int count) {
    for (int i = 0; i < count; i++) list[i].domain = 0;
    sort(list, count);
}

static void sort_by_domain(const struct survey *survey, struct candidate *list, int count,
                           enum level level) {
    for (int i = 0; i < count; i++) list[i].domain = survey->places[list[i].seat].at[level];
    sort(list, count);
    if (!survey->grouping.keeps_tree) return;
    int domains = 1;
    for (int i = 1; i < count; i++) domains += list[i].domain != list[i - 1].domain;
    forget_domains(list, count);
    struct split split = split_in_nodes(count, domains);
    for (int i = 0; i < count; i++) list[i].domain = split_find(split, i);
}

/* Puts all of the list, which is in rank order and lies within one domain, under its first. */
static void arrange(struct survey *survey, struct candidate *list, int count, enum level within) {
    unsigned narrower = survey->places ? survey->grouping.levels >> (within + 1) : 0;
    if (narrower) {
        enum level level = within + 1 + __builtin_ctz(narrower);
        sort_by_domain(survey, list, count, level);
        int domains = 0;
        for (int start = 0, end = 0; start < count; start = end) {
            while (end < count && list[end].domain == list[start].domain) end++;
            arrange(survey, list + start, end - start, level);
            list[domains++] = list[start];
        }
        count = domains;
        forget_domains(list, count);
    }
    form_limited_groups(survey, list, count, within);
}

int hierarchy_init(struct hierarchy *hierarchy, const struct placement *placement, int rank,
                   struct grouping grouping, const struct place *places) {
    size_t size = (size_t)placement_host_size(placement, placement_host_of(placement, rank));
    *hierarchy = (struct hierarchy){placement, rank, .tiers = malloc(size * sizeof(struct tier)),
                                    .leaders = malloc(size * sizeof(int)),
                                    .members = malloc(3 * size * sizeof(int))};
    struct candidate *list = calloc(size, sizeof *list);
    bool has_memory = list && hierarchy->tiers && hierarchy->leaders && hierarchy->members;
    if (has_memory) {
        struct subgroup host = placement_host_subgroup(placement, rank, hierarchy->members);
        hierarchy->host = host;
        for (int seat = 0; seat < host.size; seat++) {
            list[seat] = (struct candidate){0, seat};
            hierarchy->leaders[seat] = -1;
        }
        struct survey survey = {hierarchy, grouping, places, hierarchy->members + size};
        arrange(&survey, list, host.size, LEVEL_HOST);
    }
    free(list);
    return has_memory ? MPI_SUCCESS : error_no_memory("the ranks' hierarchy");
}

void hierarchy_destroy(struct hierarchy *hierarchy) {
    free(hierarchy->tiers);
    free(hierarchy->leaders);
    free(hierarchy->members);
}

int hierarchy_entry(const struct hierarchy *hierarchy, const struct subgroup *tier, int rank) {
    const struct placement *placement = hierarchy->placement;
    if (placement_host_of(placement, rank) != placement_host_of(placement, hierarchy->rank))
        return 0;
    for (int seat = placement_seat(placement, rank); seat >= 0; seat = hierarchy->leaders[seat])
        for (int member = 0; member < tier->size; member++)
            if (tier->ranks[member] == hierarchy->host.ranks[seat]) return member;
    return 0;
}
