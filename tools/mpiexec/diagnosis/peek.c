#include "mpiexec/diagnosis/peek.h"

#include "base/kernel_text.h"
#include "job/diagnosis/probe_answer.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

/* The kernel's letter for it, which is X if there is none to be seen. */
static char state_of(pid_t pid) {
    struct kernel_text text;
    const char *name_end = strrchr(kernel_text_read(&text, "/proc/%d/stat", pid), ')');
    return name_end && name_end[1] && name_end[2] ? name_end[2] : 'X';
}

bool peek_is_stopped(pid_t pid) { return strchr("Tt", state_of(pid)); }

/* /proc may hide a process that lives. */
bool peek_has_exited(pid_t pid) { return state_of(pid) == 'Z' || (kill(pid, 0) && errno == ESRCH); }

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
