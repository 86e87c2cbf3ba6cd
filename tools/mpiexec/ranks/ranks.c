#include "mpiexec/ranks/ranks.h"

#include "base/clock.h"
#include "job/diagnosis/failure_broadcast.h"
#include "job/launch/bootstrap.h"
#include "mpiexec/agents/rounds.h"
#include "mpiexec/agents/streams.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/diagnosis/abandonment.h"
#include "mpiexec/diagnosis/debugger.h"
#include "mpiexec/diagnosis/findings.h"
#include "mpiexec/diagnosis/leftovers.h"
#include "mpiexec/diagnosis/peek.h"
#include "mpiexec/diagnosis/probe.h"
#include "mpiexec/diagnosis/source_lines.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"
#include "mpiexec/placement/picture.h"
#include "mpiexec/placement/placement.h"
#include "mpiexec/profile/profile.h"
#include "mpiexec/ranks/joining.h"
#include "mpiexec/ranks/rank.h"
#include "mpiexec/ranks/seating.h"
#include "mpiexec/ranks/spawn.h"
#include "mpiexec/signals/interrupt.h"
#include "mpiexec/verdict.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* Only a wrapper learns how its member died, so it is given time to pass that on. */
enum { WRAPPER_PATIENCE = 200 * MILLISECOND };

static int running_count, silent_count;
static struct rank *last_unretired;

/* Steps through the ranks of every job, from NULL to NULL. */
static struct rank *next_rank(struct rank *rank) {
    if (rank && local_index_of(rank) + 1 < rank->launch->local_count) return rank + 1;
    struct launch *launch = rank ? rank->launch->next : launches;
    while (launch && !launch->local_count) launch = launch->next;
    return launch ? launch->ranks->all : NULL;
}

struct rank_view ranks_view(struct launch *launch, int local_index) {
    const struct rank *rank = &launch->ranks->all[local_index];
    bool is_in_round = rank->member && !rank->has_finalized;
    return (struct rank_view){
        rank->number, rank->member,
        is_in_round ? rounds_current(launch, rank->number)->memory : NULL, rank->has_joined,
        !rank->member && !rank->child && (rank->has_joined || !launch->is_adopted)};
}

static void retire_if_ended(struct rank *rank) {
    if (rank->child || rank->member) return;
    last_unretired = running_count == 1 && interrupt_awaits_orphans() ? rank : NULL;
    if (last_unretired) return;
    const int *first_with = rank->launch->ranks->first_with;
    if (running_count == 1 && !first_with[false] && !first_with[true])
        spawn_warn_if_isolated(rank->launch);
    rounds_retire(rank->launch, rank->number, rank->exit_code);
    running_count--;
}

void ranks_retire_last(void) {
    if (last_unretired) retire_if_ended(last_unretired);
}

/* If the member were to end now. Where deaths are survived, a rank that rests may have been killed,
 * and the others must get errors for it. */
static enum departure departure_of(const struct rank *rank) {
    if (rank->has_finalized) return DEPARTURE_FINALIZED;
    const struct node_header *memory = rounds_current(rank->launch, rank->number)->memory;
    bool is_at_rest = memory->ranks[rank->number].is_resting && !memory->survives_deaths;
    return is_at_rest ? DEPARTURE_AT_REST : DEPARTURE_ABRUPT;
}

static void drop_member(struct rank *rank) {
    if (rank->line < 0) silent_count--;
    events_close(&rank->line);
    rank->member = 0;
    probe_forget_rank(local_index_of(rank));
    enum departure departure = departure_of(rank);
    rank->has_finalized = departure != DEPARTURE_ABRUPT;
    if (!rank->has_finalized)
        verdict_record(VERDICT_WARNING, findings_code_for_not_finalizing(rank->launch),
                       "warning: rank %d exited without calling MPI_Finalize", rank->number);
    profile_collect(rank->launch, rank->number);
    rounds_leave(rank->launch, rank->number, departure);
    retire_if_ended(rank);
}

static void note_scratch_file(struct rank *rank, const char *path) {
    size_t room = ARRAY_LENGTH(rank->scratch_files);
    for (size_t i = 0; i < room && rank->scratch_files[i]; i++)
        if (!strcmp(rank->scratch_files[i], path)) return;
    char **oldest = &rank->scratch_files[rank->scratch_count++ % room];
    free(*oldest);
    *oldest = must_format("%s", path);
}

static void take_report(struct rank *rank, struct bootstrap_report *report) {
    report->message[sizeof report->message - 1] = '\0';
    if (report->kind == BOOTSTRAP_FINALIZED) rank->has_finalized = true;
    if (report->kind == BOOTSTRAP_RESUMED) rank->has_finalized = false;
    struct round *round = rounds_current(rank->launch, rank->number);
    if (report->kind == BOOTSTRAP_AT_FENCE) fence_arrive(&round->fence, rank->number);
    if (report->kind == BOOTSTRAP_ADDRESS) directory_publish(&round->directory, rank->number);
    if (report->kind == BOOTSTRAP_WANTS_ADDRESS)
        directory_look_up(&round->directory, rank->number, report->number);
    if (report->kind == BOOTSTRAP_ANSWER)
        probe_take_answer(rank->launch, local_index_of(rank), &report->answer);
    if (report->kind == BOOTSTRAP_FAILURE_NOTICE)
        rounds_post(rank->launch, rank->number, report->message, sizeof(struct failure_notice));
    if (report->kind == BOOTSTRAP_SCRATCH_FILE) note_scratch_file(rank, report->message);
    if (report->kind == BOOTSTRAP_LEFTOVERS)
        leftovers_note(rank->launch, rank->number, report->message);
    if (report->kind == BOOTSTRAP_FINDING) findings_note(rank->launch, &report->finding);
    if (report->kind == BOOTSTRAP_ABANDONED) {
        char *wait = abandonment_describe(&report->answer);
        rounds_abandon(rank->launch, rank->number, report->number, wait);
        free(wait);
    }
    if (report->kind == BOOTSTRAP_BEREAVED)
        abandonment_note_death(report->number, rank->number, &report->answer);
    if (report->kind == BOOTSTRAP_SPAWNED_FAILED)
        verdict_record(VERDICT_FAILED_LATE, bootstrap_exit_status(report->number),
                       "a job that rank %d spawned has failed", rank->number);
    if (report->kind == BOOTSTRAP_ABORTED)
        verdict_record(VERDICT_FATAL, bootstrap_exit_status(report->number), "rank %d: %s",
                       rank->number, report->message);
}

void rank_hear(void *subject) {
    struct rank *rank = subject;
    if (rank->line < 0) return;
    struct bootstrap_report report;
    ssize_t length;
    while ((length = recv(rank->line, &report, sizeof report, MSG_DONTWAIT)) == sizeof report)
        take_report(rank, &report);
    if (length != 0) return;
    if (departure_of(rank) != DEPARTURE_ABRUPT) {
        drop_member(rank);
        return;
    }
    events_close(&rank->line);
    rank->check_at = clock_nanoseconds() + WRAPPER_PATIENCE;
    silent_count++;
}

/* The line alone does not tell: a member may close it, or leave it open in a forked child. */
void rank_drop_member_if_dead(struct rank *rank) {
    bool is_dead = rank->member && kill(rank->member, 0) && errno == ESRCH;
    /* Another launcher may not reap it until the watcher has let go of its stderr. */
    is_dead |=
        rank->member && rank->launch->is_adopted && rank->line < 0 && peek_has_exited(rank->member);
    rank_hear(rank);
    if (is_dead && rank->member) drop_member(rank);
}

int64_t ranks_check_silent_members(int64_t now) {
    int64_t next = never;
    for (struct rank *rank = NULL; silent_count && (rank = next_rank(rank));) {
        if (!rank->member || rank->line >= 0) continue;
        if (rank->check_at <= now) {
            rank_drop_member_if_dead(rank);
            rank->check_at = now + WRAPPER_PATIENCE;
        }
        next = min64(next, rank->check_at);
    }
    return next;
}

void ranks_release(struct launch *launch) {
    if (!launch->ranks) return;
    events_watch(launch->ranks->listener, EPOLLIN, joining_take_call, launch);
    for (int i = 0; i < launch->local_count; i++) pmi_serve(&launch->ranks->all[i].pmi);
}

void ranks_end_barrier(struct launch *launch) {
    for (int i = 0; i < launch->local_count; i++) pmi_end_barrier(&launch->ranks->all[i].pmi);
}

/* The rank's own pipe carries the line from any host, and ahead of the rank's output. */
static void report_seat(int rank, const struct seat *seat, int pipe) {
    char *line = picture_of_seat(rank, tree_own_host() ?: hosts_own_name(), seat);
    dprintf(pipe, "%s", line);
    free(line);
}

static void start_rank(struct rank *rank) {
    struct launch *launch = rank->launch;
    struct pipes output = streams_open_output(launch, rank->number);
    int input = streams_open_input(launch, rank->number);
    const struct seat *seat = &launch->seats[local_index_of(rank)];
    if (launch->plan.reports_seats) report_seat(rank->number, seat, output.err);
    int pmi_socket = pmi_open(&rank->pmi, launch, rank->number);
    struct surroundings surroundings = {input, output, seat->is_bound ? &seat->cpus : NULL,
                                        local_index_of(rank), pmi_socket};
    rank->child = spawn_rank(launch, rank->number, surroundings);
    debugger_note_process(launch, rank->number, rank->child);
    close(pmi_socket);
    running_count += rank->child != 0;
    pipes_close(output);
    if (input >= 0) close(input);
    tree_flush(); /* a slow file system must not make this host seem lost */
}

static struct ranks *list_ranks(struct launch *launch) {
    int count = launch->local_count;
    struct ranks *ranks = must_allocate(1, sizeof *ranks + (size_t)count * sizeof(struct rank));
    launch->ranks = ranks;
    for (int number = 0, i = 0; i < count; number++)
        if (launch_has_rank(launch, number))
            ranks->all[i++] = (struct rank){launch, number, .line = -1, .pmi.socket = -1};
    return ranks;
}

void ranks_expect(struct launch *launch) {
    struct ranks *ranks = list_ranks(launch);
    ranks->first_with[true] = 1 + ranks->all->number;
    running_count += launch->local_count;
}

void ranks_start(struct launch *launch) {
    int count = launch->local_count;
    if (!count) return;
    struct ranks *ranks = list_ranks(launch);
    joining_listen(launch);
    if (!spawn_prepare(launch) || !seating_choose(launch)) return;
    for (int i = 0; i < count && !verdict_is_fatal(); i++) start_rank(&ranks->all[i]);
    ranks->is_crowded = placement_is_crowded(launch->seats, count);
    if (!launch->plan.is_held) ranks_release(launch);
}

/* Besides its children, the agent sees the exits of members that have outlived their wrappers. */
void ranks_take_exit(pid_t pid, int status) {
    for (struct rank *rank = NULL; (rank = next_rank(rank));) {
        if (rank->child != pid && rank->member != pid) continue;
        rank_hear(rank);
        pmi_hear(&rank->pmi);
        rank_judge_exit(rank, status);
        rank_drop_member_if_dead(rank);
        if (rank->child != pid) continue;
        rank->child = 0;
        retire_if_ended(rank);
    }
}

void ranks_remove_scratch_files(void) {
    for (struct rank *rank = NULL; (rank = next_rank(rank));) {
        rank_hear(rank);
        for (size_t i = 0; i < ARRAY_LENGTH(rank->scratch_files); i++)
            if (rank->scratch_files[i]) unlink(rank->scratch_files[i]);
    }
}

void ranks_collect_profiles(void) {
    source_lines_forget(); /* its helpers may have been killed with the job */
    for (struct rank *rank = NULL; (rank = next_rank(rank));)
        if (rank->member) profile_collect(rank->launch, rank->number);
    source_lines_forget();
}

bool ranks_all_ended(void) { return running_count == 0; }

void ranks_signal(int signal) {
    for (struct rank *rank = NULL; (rank = next_rank(rank));)
        if (rank->member || rank->child) kill(rank->member ? rank->member : rank->child, signal);
}

void ranks_signal_wrappers(int signal) {
    for (struct rank *rank = NULL; (rank = next_rank(rank));)
        if (rank->member && rank->child && rank->child != rank->member) kill(rank->child, signal);
}
