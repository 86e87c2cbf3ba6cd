/* A team's life, and the order of its runs. */
#include "base/error.h"
#include "coll/algorithms/tree.h"
#include "coll/node/flat.h"
#include "coll/node/history.h"
#include "coll/node/lending.h"
#include "coll/node/short.h"
#include "coll/node/varying.h"
#include "coll/node/vote.h"
#include "core/failure.h"
#include "core/progress.h"
#include "core/wait_description.h"
#include "job/memory/recycler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A new team starts from what the last one closed had learnt, since learning takes hundreds of
 * copies and a persistent request may not live so long. Under the table lock. */
static struct copy_chooser inherited_chooser;

/* Also under the table lock. Closing cannot fail, so what it finds waits for the end. */
static struct list open_teams = {&open_teams, &open_teams};
static struct {
    int class;
    char message[MPI_MAX_ERROR_STRING];
} late_mismatch;

static uint64_t count_steps(const struct lane *lane) {
    uint64_t count = 0;
    tables_lock();
    LIST_FOR_EACH (link, &open_teams) {
        const struct team *team = CONTAINER_OF(link, struct team, link);
        if (team->comm->lane == lane) count += team->step;
    }
    tables_unlock();
    return count;
}

static struct team_run *oldest_run(const struct team *team) {
    return list_is_empty(&team->runs) ? NULL : CONTAINER_OF(team->runs.next, struct team_run, link);
}

/* A member that has exited without ending this step is the real obstacle, whoever else is late. */
static COLD process_t find_obstacle(const struct team *team, const struct team_run *run) {
    for (int member = 0; member < team->size; member++)
        if (process_shown(team->processes[member])->stage == STAGE_GONE &&
            step_is_before(team->block->members[member].done, team->step))
            return team->processes[member];
    return run->awaited;
}

static inline process_t obstacle(const struct team *team, const struct team_run *run) {
    return ranks_are_gone() ? find_obstacle(team, run) : run->awaited;
}

/* Reading the awaited member's list would slow it down, so this waits until some rank is drowsy. */
static inline bool gives_up(const struct team *team, struct team_run *run) {
    if (!doorbells_are_armed()) return false;
    struct member_slots *members = team->block->members;
    if (doorbell_is_armed(job.self)) members[members[team->me].awaited].has_sleepers = true;
    history_check_awaited(team, run);
    return run->error;
}

/* Returns whether the call has ended. */
static ALWAYS_INLINE bool advance_call(struct team *team, struct team_run *run) {
    bool is_done = likely(run->is_short)                ? short_advance(team, run)
                   : unlikely(run->stage >= RUN_VOTING) ? vote_advance(team, run)
                                                        : flat_advance(team, run);
    if (!is_done && !gives_up(team, run)) return false;
    if (unlikely(run->total >= LENDING_MINIMUM)) lending_end(team, run);
    if (unlikely(run->error || run->dissenter != NO_DISSENTER)) history_judge_call(team, run);
    slots_end_call(team);
    return true;
}

/* Returns whether the run is over. A member that gives up on a call has lost count of the steps, so
 * it must post nothing more; its communicator then stays broken. */
static inline bool advance_unless_failed(struct team *team, struct team_run *run) {
    int error = failure_check_together(team->comm, PROCESS_UNKNOWN);
    if (!error && advance_call(team, run)) return true;
    if (!error && failure_has_struck())
        error = failure_check_together(team->comm, find_obstacle(team, run));
    if (!error) return false;
    run->error = error;
    if (run->total >= LENDING_MINIMUM) lending_end(team, run);
    return true;
}

/* What holds up the oldest run holds up all. Only a finished process is worth the telling. */
static COLD void update_culprits(struct team *team, process_t culprit) {
    if (culprit != PROCESS_UNKNOWN && process_shown(culprit)->stage == STAGE_RUNNING)
        culprit = PROCESS_UNKNOWN;
    if (culprit == PROCESS_UNKNOWN && !team->has_culprit) return;
    team->has_culprit = culprit != PROCESS_UNKNOWN;
    LIST_FOR_EACH (link, &team->runs) {
        struct team_run *run = CONTAINER_OF(link, struct team_run, link);
        if (run->culprit) *run->culprit = culprit;
    }
}

/* A team is polled only while its oldest run has started, so idle teams cost nothing. */
static bool advance_runs(struct task *task) {
    struct team *team = CONTAINER_OF(task, struct team, task);
    bool has_ended_run = false;
    uint64_t step = team->step;
    process_t culprit = PROCESS_UNKNOWN;
    while (!list_is_empty(&team->runs)) {
        struct team_run *run = CONTAINER_OF(team->runs.next, struct team_run, link);
        if (!run->started) break;
        /* A member that has yet to hear of a failure would take such a call for a mismatch. */
        if (!run->has_begun && team->comm->health.condition == COMM_VALID)
            history_begin_call(team, run);
        run->has_begun = true;
        if (!advance_unless_failed(team, run)) {
            lane_schedule(team->comm->lane, task);
            team->comm->lane->is_streaming |= run->position > 0 && team->step != step;
            culprit = obstacle(team, run);
            break;
        }
        list_remove(&run->link);
        run->on_complete(run);
        has_ended_run = true;
    }
    if (ranks_have_finished()) update_culprits(team, culprit);
    return has_ended_run || team->step != step;
}

int64_t team_reserve(int size) {
    return recycler_take(team_block_bytes(size), team_header_bytes(size));
}

static void leave(struct team_block *block, int64_t slots, int size) {
    if (++block->leavers == size) recycler_give_back(slots, team_block_bytes(size));
    recycler_unmap((struct mapping){(char *)block, slots, team_block_bytes(size)});
}

/* A block that this member cannot map stays in use. */
void team_decline(int64_t slots, int size) {
    struct team_block *block = recycler_map(slots, team_block_bytes(size));
    if (block) leave(block, slots, size);
}

static void list_trees(struct team *team, int size) {
    struct tree_leaf *scan = team->tree + size, *exscan = scan + size;
    int me = team->me;
    tree_list_leaves(size, team->tree);
    tree_list_scan_leaves(me, scan);
    tree_list_scan_leaves(me, exscan);
    if (me > 0) exscan[me - 1].merges += exscan[me].merges - 1;
}

int team_open(int64_t slots, const process_t *members, int size, unsigned splits, struct comm *comm,
              struct team **opened) {
    struct team_block *block = recycler_map(slots, team_block_bytes(size));
    size_t leaves = 3 * (size_t)size + (size_t)levels_leaf_count(size);
    size_t bytes = sizeof(struct team) +
                   (size_t)size * (sizeof *members + sizeof(struct varying_peer)) +
                   leaves * sizeof(struct tree_leaf);
    struct team *team = block ? calloc(1, bytes) : NULL;
    if (!team) {
        if (block) leave(block, slots, size);
        return error_no_memory("shared-memory collectives");
    }
    for (int member = 0; member < size; member++) {
        team->processes[member] = members[member];
        if (members[member] == job.rank) team->me = member;
    }
    team->peers = (struct varying_peer *)(team->processes + size);
    team->tree = (struct tree_leaf *)(team->peers + size);
    list_trees(team, size);
    levels_init(&team->levels, size, team->me, splits, team->tree + 3L * size);
    /* A page lies in the memory domain of whoever first touches it, and nobody reads before all
     * have opened. */
    if (splits) memset(&block->members[team->me], 0, sizeof *block->members);
    team->block = block;
    team->slots = slots;
    /* Another thread may have used the block before. Its closing reached us through another
     * process; this load states the order within ours, where ThreadSanitizer can see it. */
    (void)atomic_load(&team->block->leavers);
    if (node_memory_allowance() < INT64_MAX) block->has_limits = true;
    team->size = size;
    team->step = CALL_STEPS;
    team->banks = team_banks_offset(size) + (int64_t)team->me * team_member_bytes(size);
    team->banks_end = team->banks + team_member_bytes(size);
    team->next_free = team->banks;
    team->comm = comm;
    comm->lane->count_team_steps = count_steps;
    tables_lock();
    team->chooser = inherited_chooser;
    list_append(&open_teams, &team->link);
    tables_unlock();
    list_init(&team->runs);
    task_init(&team->task, advance_runs);
    *opened = team;
    return MPI_SUCCESS;
}

/* After a death or a revocation, the members may well have stopped at different calls. */
static void sign_off(struct team *team) {
    list_remove(&team->link);
    int error = failure_has_struck() ? MPI_SUCCESS : history_sign_off(team);
    if (!error || late_mismatch.class) return;
    late_mismatch.class = error_class_of(error);
    snprintf(late_mismatch.message, sizeof late_mismatch.message, "%s", error_message(error));
}

int teams_sign_off(void) {
    tables_lock();
    LIST_FOR_EACH (link, &open_teams) sign_off(CONTAINER_OF(link, struct team, link));
    int class = late_mismatch.class;
    late_mismatch.class = MPI_SUCCESS;
    tables_unlock();
    return class ? error_new(class, "%s", late_mismatch.message) : MPI_SUCCESS;
}

void team_close(struct team *team) {
    task_cancel(&team->task);
    tables_lock();
    sign_off(team);
    if (team->chooser.copies) inherited_chooser = team->chooser;
    tables_unlock();
    leave(team->block, team->slots, team->size);
    free(team);
}

static inline void reset(struct team_run *run) {
    run->error = MPI_SUCCESS;
    run->awaited = PROCESS_UNKNOWN;
    run->started = run->has_begun = run->may_watch = false;
    run->dissenter = NO_DISSENTER;
    run->stage = RUN_NEW;
    run->member = 0;
    run->total = run->position = 0;
}

void team_queue(struct team *team, struct team_run *run) {
    reset(run);
    list_append(&team->runs, &run->link);
}

void team_start(struct team *team, struct team_run *run) {
    run->started = true;
    run->is_short = run->stage == RUN_NEW && run->signature.bytes >= 0 &&
                    short_can_run(team, run->call, coll_bytes(run->call, team->comm));
    if (unlikely(run->signature.bytes == SIGNATURE_FAILED)) team->block->has_failed = true;
    if (team->runs.next == &run->link) advance_runs(&team->task);
}

struct blocking_call {
    struct signature signature;
    const struct comm *comm;
};

static void describe(const void *subject, struct wait_description *description) {
    const struct blocking_call *blocking = subject;
    signature_describe(blocking->signature, description);
    description_add_comm(description, blocking->comm);
}

static NOINLINE int await_older_runs(struct team *team, struct signature signature) {
    struct waiter waiter = {.describe = describe,
                            .subject = &(struct blocking_call){signature, team->comm}};
    while (oldest_run(team)) progress_or_pause(&waiter, obstacle(team, oldest_run(team)));
    waiter_reset(&waiter);
    return failure_check_together(team->comm, PROCESS_UNKNOWN);
}

int team_run(struct team *team, const struct coll_call *call, struct signature signature) {
    int error = unlikely(oldest_run(team)) ? await_older_runs(team, signature) : MPI_SUCCESS;
    if (error) return error;
    struct team_run run;
    run.call = call;

    run.signature = signature;
    reset(&run);
    run.may_watch = true;
    run.is_short = short_can_run(team, call, signature.bytes);
    history_begin_call(team, &run);
    if (advance_call(team, &run)) return run.error;
    struct waiter waiter = {.describe = describe,
                            .subject = &(struct blocking_call){signature, team->comm}};
    uint64_t step = team->step;
    /* Waiting lets go of the lane. Other threads' barriers, which the standard forbids but which
     * programs make, must find the team taken. The run never counts as started. */
    run.culprit = NULL;
    list_append(&team->runs, &run.link);
    do {
        if (step != team->step) waiter_reset(&waiter);
        step = team->step;
        progress_or_pause(&waiter, obstacle(team, &run));
    } while (!advance_unless_failed(team, &run));
    list_remove(&run.link);
    if (unlikely(oldest_run(team))) lane_schedule(team->comm->lane, &team->task);
    waiter_reset(&waiter);
    return run.error;
}
