#include "base/error.h"
#include "base/settings.h"
#include "comm/construct/announce.h"
#include "comm/construct/construct.h"
#include "comm/construct/members.h"
#include "comm/construct/split_tree.h"
#include "core/group_algebra.h"

#include <stdlib.h>

/* Every member offers a context, and each new communicator takes that of one of its own. */
struct wish {
    int64_t color, key;
    uint64_t context;
};

/* Sorts by key and then by rank. */
static int64_t order_of_member(int64_t key, int rank) { return key * ((int64_t)1 << 32) + rank; }

static int compare_numbers(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* Makes a group of some members of `side`, given by their orders. Frees those. */
static int arrange(struct group *side, int64_t *chosen, int size, struct group **group) {
    bool is_sorted = true;
    for (int i = 1; i < size; i++) is_sorted &= chosen[i - 1] < chosen[i];
    int error = MPI_SUCCESS;
    if (is_sorted && size == side->size) {
        *group = object_retain(side);
    } else {
        if (!is_sorted) qsort(chosen, (size_t)size, sizeof *chosen, compare_numbers);
        for (int i = 0; i < size; i++) chosen[i] = group_process(side, (int)(uint32_t)chosen[i]);
        error = group_from_processes(chosen, size, group);
    }
    free(chosen);
    return error;
}

/* The members of one side of the parent that wish for `color`. */
static int select_group(struct group *side, const struct wish *wishes, int64_t color,
                        struct group **group) {
    int64_t *chosen = malloc((size_t)side->size * sizeof *chosen);
    if (!chosen) return error_no_memory("a group");
    int size = 0;
    for (int rank = 0; rank < side->size; rank++)
        if (wishes[rank].color == color) chosen[size++] = order_of_member(wishes[rank].key, rank);
    return arrange(side, chosen, size, group);
}

static int grant(struct comm *parent, const struct wish *wishes, int64_t color,
                 struct comm **comm) {
    struct group *group = NULL, *remote = NULL;
    int error =
        select_group(parent->group, wishes + members_start(parent, parent->group), color, &group);
    if (!error && comm_is_inter(parent))
        error = select_group(parent->peers, wishes + members_start(parent, parent->peers), color,
                             &remote);
    if (!error && remote != &group_empty)
        error = comm_allocate(parent, group, remote ?: group, comm);
    if (!error && *comm)
        comm_set_context(*comm, wishes[members_position(parent, members_at(*comm, 0))].context);
    object_release(remote);
    object_release(group);
    return error;
}

static int split_by_gathering(struct comm *parent, struct wish wish, struct comm **comm) {
    void *wishes;
    int error = members_gather(parent, &wish, sizeof wish, &wishes);
    if (error) return error;
    if (wish.color >= 0) error = grant(parent, wishes, wish.color, comm);
    free(wishes);
    return error;
}

/* One run of a group that has one stride needs no list. */
static int group_of_run(struct group *side, struct split_run run, struct group **group) {
    if (run.count == side->size && run.key_step >= 0) {
        *group = object_retain(side);
        return MPI_SUCCESS;
    }
    bool is_reversed = run.key_step < 0;
    int first = run.first + (is_reversed ? (run.count - 1) * run.stride : 0);
    return group_from_stride(group_process(side, first),
                             side->stride * (is_reversed ? -run.stride : run.stride), run.count,
                             group);
}

static int group_of_runs(struct group *side, struct split_runs list, struct group **group) {
    if (list.count == 1 && side->block == 1) return group_of_run(side, *list.runs, group);
    size_t room = 1;
    for (int i = 0; i < list.count; i++) room += (size_t)list.runs[i].count;
    int64_t *chosen = malloc(room * sizeof *chosen);
    if (!chosen) return error_no_memory("a group");
    int size = 0;
    for (const struct split_run *run = list.runs; run < list.runs + list.count; run++)
        for (int i = 0; i < run->count; i++)
            chosen[size++] =
                order_of_member(run->key + i * run->key_step, run->first + i * run->stride);
    return arrange(side, chosen, size, group);
}

static int split_by_tree(struct comm *parent, struct wish wish, struct comm **comm) {
    struct split_run own = {wish.color, wish.context, parent->rank, .stride = 1, 1, (int)wish.key};
    struct split_runs list;
    struct group *group = NULL;
    int error = split_tree_exchange(parent, own, &list);
    if (!error && list.count)
        error =
            group_of_runs(parent->group, list, &group) ?: comm_allocate(parent, group, group, comm);
    if (!error && list.count) comm_set_context(*comm, list.runs->context);
    object_release(group);
    free(list.runs);
    return error;
}

/* A rank with a bad color still takes part, so that the others do not wait for ever. */
int comm_split(struct comm *parent, int64_t color, int key, struct comm **comm) {
    bool is_large = parent->size >= settings.split_tree_ranks && !comm_is_inter(parent);
    *comm = NULL;
    int error = (is_large ? split_by_tree : split_by_gathering)(
        parent, (struct wish){color, key, comm_pick_context()}, comm);
    if (error || color >= 0 || color == MPI_UNDEFINED) return error;
    return error_new(MPI_ERR_ARG, "color is %d, but must be MPI_UNDEFINED or not negative",
                     (int)color);
}

static int check_subgroup(const struct comm *parent, const struct group *group) {
    int stranger = group_first_outside(group, parent->group);
    if (stranger == MPI_UNDEFINED) return MPI_SUCCESS;
    return error_new(MPI_ERR_GROUP, "rank %d of group is not in %s%s", stranger,
                     comm_is_inter(parent) ? "the local group of " : "", comm_label(parent));
}

/* Ranks of an intracommunicator may pass disjoint groups, which their first members tell apart. */
static int color_of(const struct comm *parent, const struct group *group) {
    if (group->rank == MPI_UNDEFINED) return MPI_UNDEFINED;
    return comm_is_inter(parent) ? 0 : group_rank_of(parent->group, group_process(group, 0));
}

int comm_create(struct comm *parent, struct group *group, struct comm **comm) {
    struct comm *made = NULL;
    int error = check_subgroup(parent, group);
    int color = error ? MPI_UNDEFINED : color_of(parent, group);
    error = comm_split(parent, color, group->rank, &made) ?: error;
    if (!error && made && group_compare(made->group, group) != MPI_IDENT)
        error = error_new(MPI_ERR_GROUP, "the members of group did not all pass that same group");
    return comm_finish(made, error, comm);
}

int comm_create_among(struct comm *parent, struct group *group, int tag, struct comm **comm) {
    struct comm *made = NULL;
    int error = check_subgroup(parent, group);
    if (!error && group->rank != MPI_UNDEFINED) error = comm_allocate(parent, group, group, &made);
    if (made) error = announce(parent, tag, made);
    return comm_finish(made, error, comm);
}
