/* Ordered sets of processes. A group is arithmetic where it can be, and a table otherwise. */
#pragma once

#include "base/object.h"
#include "job/job.h"

struct group {
    struct object object;
    int size;
    int rank; /* of this process, or MPI_UNDEFINED */
    process_t first, stride;
    process_t *table; /* NULL if rank r is first + r * stride */
};

static inline process_t group_process(const struct group *group, int rank) {
    return group->table ? group->table[rank] : group->first + rank * group->stride;
}

int group_from_stride(process_t first, process_t stride, int size, struct group **group);
