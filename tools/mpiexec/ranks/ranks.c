#include "mpiexec/ranks/ranks.h"

#include "base/clock.h"
#include "job/diagnosis/failure_broadcast.h"
#include "job/launch/bootstrap.h"
#include "mpiexec/agents/rounds.h"
#include "mpiexec/agents/streams.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/diagnosis/debugger.h"
#include "mpiexec/diagnosis/leftovers.h"
#include "mpiexec/diagnosis/probe.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"
#include "mpiexec/placement/picture.h"
#include "mpiexec/placement/placement.h"
#include "mpiexec/pmi/server.h"
#include "mpiexec/profile/profile.h"
#include "mpiexec/ranks/seating.h"
#include "mpiexec/ranks/spawn.h"
#include "mpiexec/signals/interrupt.h"
#include "mpiexec/verdict.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

/* Only a wrapper learns how its member died, so it is given time to pass that on. */
enum { WRAPPER_PATIENCE = 200 * MILLISECOND };

struct rank {
    struct launch *launch;
    int number;  /* in the job */
    pid_t child; /* 0 once it has exited */
    int exit_code;
    pid_t member; /* 0 while there is none */
    int line;     /* -1 while there is no member, or it has hung up */
    int64_t check_at;
    char *scratch_file;
    bool has_joined, has_finalized; /* the latest member, that is */
    struct pmi_client pmi;
};

struct ranks {
    int listener;
    bool is_crowded;
    int first_with[2]; /* 1 + the first rank with another library, and with Tutti */
    struct rank all[]; /* in rising order */
};

/* A process that has connected, and is about to say hello. */
struct caller {
    struct launch *launch;
    int connection;
};

static int running_count, silent_count;
static struct rank *last_unretired;

static int local_index_of(const struct rank *rank) {
    return (int)(rank - rank->launch->ranks->all);
}

/* Steps through the ranks of every job, from NULL to NULL. */
static struct rank *next_rank(struct rank *rank) {
    if (rank && local_index_of(rank) + 1 < rank->launch->local_count) return rank + 1;
    struct launch *launch = rank ? rank->launch->next : launches;
    while (launch && !launch->local_count) launch = launch->next;
    return launch ? launch->ranks->all : NULL;
}

static struct rank *find_rank(struct launch *launch, int number) {
    for (int i = 0; i < launch->local_count; i++)
        if (launch->ranks->all[i].number == number) return &launch->ranks->all[i];
    return NULL;
}

struct rank_view ranks_view(struct launch *launch, int local_index) {
    const struct rank *rank = &launch->ranks->all[local_index];
    bool is_in_round = rank->member && !rank->has_finalized;
    return (struct rank_view){rank->number, rank->member,
                              is_in_round ? rounds_current(launch, rank->number)->memory : NULL,
                              rank->has_joined, !rank->member && !rank->child};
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
    enum departure departure = departure_of(rank);
    rank->has_finalized = departure != DEPARTURE_ABRUPT;
    if (!rank->has_finalized)
        verdict_record(VERDICT_WARNING, EXIT_SUCCESS,
                       "warning: rank %d exited without calling MPI_Finalize", rank->number);
    profile_collect(rank->launch, rank->number);
    rounds_leave(rank->launch, rank->number, departure);
    retire_if_ended(rank);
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
    if (report->kind == BOOTSTRAP_ANSWER) probe_take_answer(local_index_of(rank), &report->answer);
    if (report->kind == BOOTSTRAP_FAILURE_NOTICE)
        rounds_post(rank->launch, rank->number, report->message, sizeof(struct failure_notice));
    if (report->kind == BOOTSTRAP_SCRATCH_FILE) {
        free(rank->scratch_file);
        rank->scratch_file = must_format("%s", report->message);
    }
    if (report->kind == BOOTSTRAP_LEFTOVERS)
        leftovers_note(rank->launch, rank->number, report->message);
    if (report->kind == BOOTSTRAP_ABANDONED)
        rounds_abandon(rank->launch, rank->number, report->number);
    if (report->kind == BOOTSTRAP_SPAWNED_FAILED)
        verdict_record(VERDICT_FAILED_LATE, bootstrap_exit_status(report->number),
                       "a job that rank %d spawned has failed", rank->number);
    if (report->kind == BOOTSTRAP_ABORTED)
        verdict_record(VERDICT_FATAL, bootstrap_exit_status(report->number), "rank %d: %s",
                       rank->number, report->message);
}

/* Takes in what has arrived on the rank's line. */
static void hear(void *subject) {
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
static void drop_member_if_dead(struct rank *rank) {
    bool is_dead = rank->member && kill(rank->member, 0) && errno == ESRCH;
    hear(rank);
    if (is_dead && rank->member) drop_member(rank);
}

int64_t ranks_check_silent_members(int64_t now) {
    int64_t next = never;
    for (struct rank *rank = NULL; silent_count && (rank = next_rank(rank));) {
        if (!rank->member || rank->line >= 0) continue;
        if (rank->check_at <= now) {
            drop_member_if_dead(rank);
            rank->check_at = now + WRAPPER_PATIENCE;
        }
        next = min64(next, rank->check_at);
    }
    return next;
}

static enum bootstrap_answer answer_to(const struct bootstrap_hello *hello, struct rank *rank) {
    struct bootstrap_version version = bootstrap_version();
    if (!rank || memcmp(&hello->version, &version, sizeof version) != 0) return ANSWER_REFUSED;
    drop_member_if_dead(rank);
    if (rank->member) return ANSWER_TAKEN;
    if (rank->child) return ANSWER_JOINED;
    return rank->has_joined ? ANSWER_TAKEN : ANSWER_REFUSED;
}

void ranks_note_library(struct launch *launch, int number, bool is_tutti) {
    const struct rank *rank = find_rank(launch, number);
    int *first_with = launch->ranks->first_with;
    if (rank->has_joined || rank->pmi.stage || first_with[is_tutti]) return;
    first_with[is_tutti] = 1 + number;
    if (first_with[!is_tutti])
        verdict_record(VERDICT_FATAL, EXIT_FAILURE,
                       "rank %d uses Tutti, but rank %d another MPI library; if that runs in a "
                       "container, let it see Tutti's folder",
                       first_with[true] - 1, first_with[false] - 1);
}

static void add_member(struct rank *rank, int connection, struct bootstrap_welcome *welcome) {
    struct launch *launch = rank->launch;
    int ends[2];
    must(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), "open a line to a rank");
    rank->member = bootstrap_peer(connection);
    if (rank->member != rank->child) debugger_note_process(launch, rank->number, rank->member);
    ranks_note_library(launch, rank->number, true);
    rank->line = ends[0];
    rank->has_joined = true;
    rank->has_finalized = false;
    const struct round *round = rounds_current(launch, rank->number);
    welcome->key = round->key;
    welcome->size = launch->plan.rank_count;
    welcome->slot_count = launch->plan.universe_size;
    welcome->app_number = plan_app_of(&launch->plan, rank->number);
    welcome->first_cpu = launch->seats[local_index_of(rank)].first_cpu;
    welcome->crowded = launch->ranks->is_crowded;
    int descriptors[] = {[WELCOME_MEMORY] = round->memory_file, [WELCOME_LINE] = ends[1]};
    bootstrap_send(connection, welcome, sizeof *welcome, descriptors); /* if not, it hangs up */
    close(ends[1]);
    events_watch(rank->line, EPOLLIN, hear, rank);
}

static void take_hello(void *subject) {
    struct caller *caller = subject;
    struct bootstrap_hello hello = {0};
    if (recv(caller->connection, &hello, sizeof hello, MSG_DONTWAIT) > 0) {
        struct rank *rank = find_rank(caller->launch, hello.rank);
        struct bootstrap_welcome welcome = {bootstrap_version(), .answer = answer_to(&hello, rank)};
        if (welcome.answer == ANSWER_JOINED)
            add_member(rank, caller->connection, &welcome);
        else
            bootstrap_send(caller->connection, &welcome, sizeof welcome, NULL);
    }
    events_close(&caller->connection);
    free(caller);
}

void ranks_take_connection(struct launch *launch, int connection) {
    if (bootstrap_peer(connection) <= 0) {
        close(connection);
        return;
    }
    struct caller *caller = must_allocate(1, sizeof *caller);
    *caller = (struct caller){launch, connection};
    events_watch(connection, EPOLLIN, take_hello, caller);
}

static void take_call(void *subject) {
    struct launch *launch = subject;
    int connection = accept4(launch->ranks->listener, NULL, NULL, SOCK_CLOEXEC);
    if (connection < 0 && (errno == EAGAIN || errno == ECONNABORTED)) return;
    ranks_take_connection(launch, must(connection, "accept a rank's call"));
}

void ranks_release(struct launch *launch) {
    if (!launch->ranks) return;
    events_watch(launch->ranks->listener, EPOLLIN, take_call, launch);
    for (int i = 0; i < launch->local_count; i++) pmi_serve(&launch->ranks->all[i].pmi);
}

void ranks_end_barrier(struct launch *launch) {
    for (int i = 0; i < launch->local_count; i++) pmi_end_barrier(&launch->ranks->all[i].pmi);
}

static void start_listening(struct launch *launch) {
    uint64_t random;
    must((int)getrandom(&random, sizeof random, 0), "draw the job's name");
    snprintf(launch->name, sizeof launch->name, "tutti-%016" PRIx64, random);
    launch->ranks->listener = must(bootstrap_listen(launch->name), "open the job's socket");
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

void ranks_start(struct launch *launch) {
    int count = launch->local_count;
    if (!count) return;
    struct ranks *ranks = must_allocate(1, sizeof *ranks + (size_t)count * sizeof(struct rank));
    launch->ranks = ranks;
    for (int number = 0, i = 0; i < count; number++)
        if (launch_has_rank(launch, number))
            ranks->all[i++] = (struct rank){launch, number, .line = -1, .pmi.socket = -1};
    start_listening(launch);
    if (!spawn_prepare(launch) || !seating_choose(launch)) return;
    for (int i = 0; i < count && !verdict_is_fatal(); i++) start_rank(&ranks->all[i]);
    ranks->is_crowded = placement_is_crowded(launch->seats, count);
    if (!launch->plan.is_held) ranks_release(launch);
}

static void record_death(const struct rank *rank, const char *how) {
    if (rank->launch->plan.survives_deaths)
        verdict_record(VERDICT_WARNING, EXIT_SUCCESS,
                       "warning: rank %d %s; the job went on without it", rank->number, how);
    else
        verdict_record(VERDICT_DEATH, rank->exit_code, "rank %d %s", rank->number, how);
}

static void judge_exit(struct rank *rank, int status) {
    char how[160];
    bool uses_pmi = rank->pmi.stage == PMI_JOINED || rank->pmi.stage == PMI_AT_BARRIER;
    bool has_finalized = !uses_pmi && (rank->has_joined ? rank->has_finalized : rank->pmi.stage);
    if (WIFSIGNALED(status)) {
        rank->exit_code = EXIT_SIGNAL_BASE + WTERMSIG(status);
        snprintf(how, sizeof how, "was killed by signal %d, %s", WTERMSIG(status),
                 verdict_signal_name(WTERMSIG(status)));
        record_death(rank, how);
    } else if (WEXITSTATUS(status)) {
        rank->exit_code = WEXITSTATUS(status);
        const char *when = has_finalized                  ? " after MPI_Finalize"
                           : rank->has_joined || uses_pmi ? " before MPI_Finalize"
                                                          : "";
        snprintf(how, sizeof how, "exited with code %d%s", rank->exit_code, when);
        if (has_finalized)
            verdict_record(VERDICT_FAILED_LATE, rank->exit_code, "rank %d %s", rank->number, how);
        else
            record_death(rank, how);
    } else if (uses_pmi && rank->launch->plan.rank_count > 1) {
        rank->exit_code = EXIT_FAILURE; /* its library would wait for it for ever */
        record_death(rank, "exited without calling MPI_Finalize");
    }
}

/* Besides its children, the agent sees the exits of members that have outlived their wrappers. */
void ranks_take_exit(pid_t pid, int status) {
    for (struct rank *rank = NULL; (rank = next_rank(rank));) {
        if (rank->child != pid && rank->member != pid) continue;
        hear(rank);
        pmi_hear(&rank->pmi);
        judge_exit(rank, status);
        drop_member_if_dead(rank);
        if (rank->child != pid) continue;
        rank->child = 0;
        retire_if_ended(rank);
    }
}

void ranks_remove_scratch_files(void) {
    for (struct rank *rank = NULL; (rank = next_rank(rank));) {
        hear(rank);
        if (rank->scratch_file) unlink(rank->scratch_file);
    }
}

void ranks_collect_profiles(void) {
    for (struct rank *rank = NULL; (rank = next_rank(rank));)
        if (rank->member) profile_collect(rank->launch, rank->number);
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
