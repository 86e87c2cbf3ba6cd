#include "base/error.h"
#include "comm/construct/announce.h"
#include "comm/construct/construct.h"
#include "comm/construct/members.h"
#include "core/group_algebra.h"

#include <stdlib.h>

/* Every member offers a context, and each new communicator takes that of its first member. */
struct wish {
    int color, key;
    uint64_t context;
};

static int compare_numbers(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* The members of one side of the parent that wish for `color`, by key and then by rank. */
static int select_group(struct group *side, const struct wish *wishes, int color,
                        struct group **group) {
    int64_t *chosen = malloc((size_t)side->size * sizeof *chosen);
    if (!chosen) return error_no_memory("a group");
    int size = 0;
    bool is_sorted = true;
    for (int rank = 0; rank < side->size; rank++) {
        if (wishes[rank].color != color) continue;
        chosen[size] = wishes[rank].key * ((int64_t)1 << 32) + rank;
        is_sorted &= size == 0 || chosen[size - 1] < chosen[size];
        size++;
    }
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

static int grant(struct comm *parent, const struct wish *wishes, int color, struct comm **comm) {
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

int comm_split(struct comm *parent, int color, int key, struct comm **comm) {
    bool is_color = color >= 0 || color == MPI_UNDEFINED;
    void *wishes;
    /* A rank with a bad color still takes part, so that the others do not wait for ever. */
    int error = members_gather(parent, &(struct wish){color, key, comm_pick_context()},
                               sizeof(struct wish), &wishes);
    if (error) return error;
    *comm = NULL;
    if (color >= 0) error = grant(parent, wishes, color, comm);
    free(wishes);
    if (is_color) return error;
    return error_new(MPI_ERR_ARG, "color is %d, but must be MPI_UNDEFINED or not negative", color);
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
