#include "mpiexec/diagnosis/peek.h"

#include "job/diagnosis/probe_answer.h"

#include <stdio.h>
#include <string.h>

bool peek_is_stopped(pid_t pid) {
    char path[32], line[128] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "re");
    if (!file) return false;
    const char *name_end = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    return name_end && (!strncmp(name_end, ") T", 3) || !strncmp(name_end, ") t", 3));
}

void peek_queues(const struct node_header *memory, struct rank_snapshot *snapshot) {
    const struct node_rank *shown = &memory->ranks[snapshot->rank];
    const volatile struct queue_lengths *lengths = node_section_of(memory, SECTION_QUEUES, shown);
    snapshot->posted = snapshot->unexpected = 0;
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        snapshot->posted = (int)((snapshot->posted + (uint64_t)lengths[lane].posted) & INT32_MAX);
        snapshot->unexpected =
            (int)((snapshot->unexpected + (uint64_t)lengths[lane].unexpected) & INT32_MAX);
        snapshot->is_full |= shown->refuses_eager[lane];
    }
}
