/* A team's life, and the order of its runs. */
#include "base/error.h"
#include "coll/node/flat.h"
#include "coll/node/slots.h"
#include "core/progress.h"

#include <stdlib.h>

static struct team_run *oldest_run(const struct team *team) {
    return list_is_empty(&team->runs) ? NULL : CONTAINER_OF(team->runs.next, struct team_run, link);
}

/* A team is polled only while its oldest run has started, so idle teams cost nothing. */
static bool advance_runs(struct task *task) {
    struct team *team = CONTAINER_OF(task, struct team, task);
    uint64_t step = team->step;
    for (struct team_run *run; (run = oldest_run(team)) && run->started;) {
        if (!flat_advance(team, run)) {
            lane_schedule(team->lane, task);
            break;
        }
        list_remove(&run->link);
        run->on_complete(run);
    }
    return team->step != step;
}

int team_open(int64_t slots, const process_t *members, int size, struct lane *lane,
              struct team **opened) {
    struct team *team = calloc(1, sizeof *team + (size_t)size * sizeof *members);
    if (!team) {
        team_decline(slots);
        return error_no_memory("shared-memory collectives");
    }
    for (int member = 0; member < size; member++) {
        team->processes[member] = members[member];
        if (members[member] == job.rank) team->me = member;
    }
    team->block = node_memory_at(slots);
    team->size = size;
    team->step = 1;
    team->banks = slots + team_banks_offset(size) + (int64_t)team->me * MEMBER_DATA_BYTES;
    team->next_free = team->banks;
    team->lane = lane;
    list_init(&team->runs);
    task_init(&team->task, advance_runs);
    *opened = team;
    return MPI_SUCCESS;
}

void team_close(struct team *team) {
    task_cancel(&team->task);
    team_decline((char *)team->block - (char *)node_memory);
    free(team);
}

static inline void reset(struct team_run *run) {
    run->error = MPI_SUCCESS;
    run->awaited = PROCESS_UNKNOWN;
    run->started = false;
    run->stage = run->member = 0;
    run->total = run->position = 0;
}

void team_queue(struct team *team, struct team_run *run) {
    reset(run);
    list_append(&team->runs, &run->link);
}

void team_start(struct team *team, struct team_run *run) {
    run->started = true;
    if (run == oldest_run(team)) advance_runs(&team->task);
}

int team_run(struct team *team, const struct coll_call *call, const struct tree_leaf *tree) {
    struct waiter waiter = {0};
    while (unlikely(oldest_run(team))) progress_or_pause(&waiter, oldest_run(team)->awaited);
    struct team_run run;
    run.call = call;
    run.tree = tree;
    reset(&run);
    for (uint64_t step = 0; !flat_advance(team, &run); step = team->step) {
        if (step != team->step) waiter_reset(&waiter);
        progress_or_pause(&waiter, run.awaited);
    }
    waiter_reset(&waiter);
    return run.error;
}
