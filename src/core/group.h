/* Ordered sets of processes. A group is arithmetic where it can be, and a table otherwise. */
#pragma once

#include "base/object.h"
#include "job/job.h"

struct group {
    struct object object;
    int size;
    int rank; /* of this process, or MPI_UNDEFINED */
    /* Runs of `block` consecutive processes, `stride` apart. A table's `block` is 0. */
    int block;
    process_t first, stride;
    bool has_dynamic; /* which it keeps from being forgotten */
    handle_t session; /* from which it derives, or 0 */
    process_t *table;
    int *ranks_by_process;               /* a table's ranks, sorted for searching */
    struct placement *_Atomic placement; /* once collectives have needed it; freed with the group */
};

extern struct group group_empty;

static inline process_t group_process(const struct group *group, int rank) {
    if (likely(group->block == 1)) return group->first + rank * group->stride;
    if (group->table) return group->table[rank];
    return group->first + rank / group->block * group->stride + rank % group->block;
}

/* MPI_UNDEFINED if the process is no member. Takes logarithmic time at worst. */
int group_rank_of(const struct group *group, process_t process);

/* Gives a group that is of no session, and that no other thread has seen, the session of `source`.
 */
static inline void group_inherit(struct group *group, const struct group *source) {
    if (source->session && !group->session && group->size > 0) group->session = source->session;
}

/* Calls `visit` on each member that is of another job. */
struct dynamic_process;
void group_visit_dynamics(const struct group *group, void (*visit)(struct dynamic_process *));

/* `stride` must not be 0. */
int group_from_stride(process_t first, process_t stride, int size, struct group **group);

/* The processes must differ from one another. */
int group_from_processes(const process_t *processes, int size, struct group **group);
