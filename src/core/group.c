#include "core/group.h"

#include "base/error.h"
#include "job/process/dynamic_process.h"

#include <stdlib.h>
#include <string.h>

struct group group_empty = {.rank = MPI_UNDEFINED, .block = 1, .stride = 1};

__attribute__((constructor)) static void define_empty(void) {
    object_define(&group_empty.object, HANDLE_GROUP, MPI_GROUP_EMPTY);
}

static int search_table(const struct group *group, process_t process) {
    for (int low = 0, high = group->size; low < high;) {
        int middle = low + (high - low) / 2, rank = group->ranks_by_process[middle];
        if (group->table[rank] == process) return rank;
        if (group->table[rank] < process)
            low = middle + 1;
        else
            high = middle;
    }
    return MPI_UNDEFINED;
}

int group_rank_of(const struct group *group, process_t process) {
    if (group->table) return search_table(group, process);
    int64_t offset = process - group->first, within_run = offset % group->stride;
    if (within_run < 0) within_run += llabs(group->stride);
    int64_t run = (offset - within_run) / group->stride;
    if (within_run >= group->block || run < 0 || run >= group->size) return MPI_UNDEFINED;
    int64_t rank = run * group->block + within_run;
    return rank < group->size ? (int)rank : MPI_UNDEFINED;
}

void group_visit_dynamics(const struct group *group, void (*visit)(struct dynamic_process *)) {
    for (int rank = 0; group->has_dynamic && rank < group->size; rank++) {
        struct dynamic_process *dynamic = dynamic_process_of(group_process(group, rank));
        if (dynamic) visit(dynamic);
    }
}

static void hold(struct dynamic_process *dynamic) { dynamic->group_count++; }
static void let_go(struct dynamic_process *dynamic) { dynamic->group_count--; }

static void hold_dynamics(struct group *group) {
    for (int rank = 0; dynamic_span && !group->has_dynamic && rank < group->size; rank++)
        group->has_dynamic = group_process(group, rank) >= job.size;
    group_visit_dynamics(group, hold);
}

static void group_destroy(struct object *object) {
    group_visit_dynamics((struct group *)object, let_go);
    free(((struct group *)object)->placement);
    free(object);
}

static int compare_processes(const void *left, const void *right, void *table) {
    const process_t *processes = table;
    process_t a = processes[*(const int *)left], b = processes[*(const int *)right];
    return (a > b) - (a < b);
}

/* The table lies behind the group, in the same allocation. */
static void fill_table(struct group *group, const process_t *processes) {
    size_t size = (size_t)group->size;
    group->table = memcpy(group + 1, processes, size * sizeof *processes);
    group->ranks_by_process = (int *)(group->table + size);
    for (int rank = 0; rank < group->size; rank++) group->ranks_by_process[rank] = rank;
    qsort_r(group->ranks_by_process, size, sizeof(int), compare_processes, group->table);
}

/* `table` is NULL if `shape` is arithmetic. */
static int group_create(struct group shape, const process_t *table, struct group **result) {
    if (shape.size == 0) {
        *result = &group_empty;
        return MPI_SUCCESS;
    }
    size_t table_bytes = table ? (size_t)shape.size * (sizeof(process_t) + sizeof(int)) : 0;
    struct group *group = malloc(sizeof *group + table_bytes);
    if (!group) return error_no_memory("a group");
    *group = shape;
    object_init(&group->object, group_destroy);
    if (table) fill_table(group, table);
    group->rank = group_rank_of(group, job.rank);
    hold_dynamics(group);
    *result = group;
    return MPI_SUCCESS;
}

int group_from_stride(process_t first, process_t stride, int size, struct group **group) {
    struct group shape = {.size = size, .block = 1, .first = first, .stride = stride};
    return group_create(shape, NULL, group);
}

int group_from_processes(const process_t *processes, int size, struct group **group) {
    int block = 1;
    while (block < size && processes[block] == processes[0] + block) block++;
    if (block >= size) return group_from_stride(size ? processes[0] : 0, 1, size, group);
    struct group shape = {.size = size,
                          .block = block,
                          .first = processes[0],
                          .stride = processes[block] - processes[0]};
    /* group_rank_of needs runs that would not overlap even if the last were whole. */
    bool is_arithmetic = llabs(shape.stride) >= block;
    for (int rank = block; is_arithmetic && rank < size; rank++)
        is_arithmetic = processes[rank] == processes[rank - block] + shape.stride;
    if (is_arithmetic) return group_create(shape, NULL, group);
    return group_create((struct group){.size = size}, processes, group);
}
