#include "ranks.h"

#include "base/clock.h"
#include "cpus.h"
#include "fail.h"
#include "job/bootstrap.h"
#include "options.h"
#include "placement.h"
#include "rounds.h"
#include "spawn.h"
#include "verdict.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Only a wrapper learns how its member died, so it is given time to pass that on. */
enum { WRAPPER_PATIENCE = 200 * MILLISECOND };

static struct rank {
    pid_t child; /* 0 once it has exited */
    int exit_code;
    pid_t member; /* 0 while there is none */
    int line;     /* -1 while there is no member, or it has hung up */
    int64_t check_at;
    struct round *round;
    bool has_joined, has_finalized; /* the latest member, that is */
} * ranks;

static int running_count, silent_count;
static bool is_crowded;

static void record_failed_start(int rank) {
    const char *program = options.apps[options_app_of(rank)].arguments[0];
    /* The program itself was found earlier. */
    const char *cause = errno == ENOENT ? "its interpreter or loader is missing" : strerror(errno);
    verdict_record(VERDICT_FATAL, EXIT_CANNOT_RUN, "cannot run %s as rank %d: %s", program, rank,
                   cause);
}

static void start_rank(int rank, const char *job_name, int pipe_channel) {
    struct pipes pipes = pipes_open(pipe_channel);
    pid_t child = spawn_rank(rank, job_name, pipes);
    if (child > 0) {
        ranks[rank].child = child;
        running_count++;
    } else {
        record_failed_start(rank);
    }
    pipes_close(pipes);
}

void ranks_start(const char *job_name, int pipe_channel) {
    ranks = must_allocate((size_t)options.rank_count, sizeof *ranks);
    for (int rank = 0; rank < options.rank_count; rank++) {
        ranks[rank].line = -1;
        if (!verdict_is_fatal()) start_rank(rank, job_name, pipe_channel);
    }
    is_crowded = options.rank_count > 1 && options.rank_count > cpus_capacity();
}

static void retire_if_ended(int rank) {
    if (ranks[rank].child || ranks[rank].member) return;
    rounds_retire(rank);
    running_count--;
}

static void drop_member(int rank) {
    struct rank *self = &ranks[rank];
    if (self->line >= 0)
        close(self->line);
    else
        silent_count--;
    self->line = -1;
    self->member = 0;
    if (!self->has_finalized)
        verdict_record(VERDICT_WARNING, EXIT_SUCCESS,
                       "warning: rank %d exited without calling MPI_Finalize", rank);
    rounds_leave(rank, self->has_finalized);
    retire_if_ended(rank);
}

static void record_abandonment(int waiter, int rank) {
    if (rank < 0 || rank >= options.rank_count) return;
    const struct node_rank *shown = &ranks[waiter].round->memory->ranks[rank];
    const char *deed = shown->stage != STAGE_GONE ? "called MPI_Finalize"
                       : shown->pid               ? "exited without calling MPI_Finalize"
                                                  : "exited without calling MPI_Init";
    verdict_record(VERDICT_FATAL, ranks[rank].exit_code ? ranks[rank].exit_code : EXIT_FAILURE,
                   "rank %d %s, but rank %d is still waiting for it", rank, deed, waiter);
}

static void take_report(int rank, struct bootstrap_report *report) {
    report->message[sizeof report->message - 1] = '\0';
    if (report->news == NEWS_FINALIZED) ranks[rank].has_finalized = true;
    if (report->news == NEWS_ABANDONED) record_abandonment(rank, report->number);
    if (report->news == NEWS_ABORTED)
        verdict_record(VERDICT_FATAL, bootstrap_exit_status(report->number), "rank %d: %s", rank,
                       report->message);
}

void ranks_hear(int rank) {
    struct rank *self = &ranks[rank];
    if (self->line < 0) return;
    struct bootstrap_report report;
    ssize_t length;
    while ((length = recv(self->line, &report, sizeof report, MSG_DONTWAIT)) == sizeof report)
        take_report(rank, &report);
    if (length != 0) return;
    if (self->has_finalized) {
        drop_member(rank);
        return;
    }
    close(self->line);
    self->line = -1;
    self->check_at = clock_nanoseconds() + WRAPPER_PATIENCE;
    silent_count++;
}

/* The line alone does not tell: a member may close it, or leave it open in a forked child. */
static void drop_member_if_dead(int rank) {
    pid_t member = ranks[rank].member;
    bool is_dead = member && kill(member, 0) && errno == ESRCH;
    ranks_hear(rank);
    if (is_dead && ranks[rank].member) drop_member(rank);
}

int64_t ranks_check_silent_members(int64_t now) {
    int64_t next = INT64_MAX;
    for (int rank = 0; silent_count && rank < options.rank_count; rank++) {
        struct rank *self = &ranks[rank];
        if (!self->member || self->line >= 0) continue;
        if (self->check_at <= now) {
            drop_member_if_dead(rank);
            self->check_at = now + WRAPPER_PATIENCE;
        }
        next = min64(next, self->check_at);
    }
    return next;
}

static enum bootstrap_answer answer_to(const struct bootstrap_hello *hello) {
    struct bootstrap_version version = bootstrap_version();
    if (memcmp(&hello->version, &version, sizeof version) != 0) return ANSWER_REFUSED;
    if (hello->rank < 0 || hello->rank >= options.rank_count) return ANSWER_REFUSED;
    drop_member_if_dead(hello->rank);
    const struct rank *self = &ranks[hello->rank];
    if (self->member) return ANSWER_TAKEN;
    if (self->child) return ANSWER_JOINED;
    return self->has_joined ? ANSWER_TAKEN : ANSWER_REFUSED;
}

static void add_member(int rank, int connection, struct bootstrap_welcome *welcome) {
    int ends[2];
    must(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), "open a line to a rank");
    struct rank *self = &ranks[rank];
    self->member = bootstrap_peer(connection);
    self->line = ends[0];
    self->round = rounds_enter(rank);
    self->has_joined = true;
    self->has_finalized = false;
    welcome->key = self->round->key;
    welcome->size = options.rank_count;
    welcome->app_number = options_app_of(rank);
    welcome->first_cpu = placement_of(rank).first_cpu;
    welcome->crowded = is_crowded;
    int descriptors[] = {[WELCOME_MEMORY] = self->round->memory_file, [WELCOME_LINE] = ends[1]};
    bootstrap_send(connection, welcome, sizeof *welcome, descriptors); /* if not, it hangs up */
    close(ends[1]);
}

int ranks_admit(int connection, int *rank) {
    struct bootstrap_hello hello = {0};
    if (recv(connection, &hello, sizeof hello, MSG_DONTWAIT) <= 0) return -1;
    struct bootstrap_welcome welcome = {bootstrap_version(), .answer = answer_to(&hello)};
    if (welcome.answer != ANSWER_JOINED) {
        bootstrap_send(connection, &welcome, sizeof welcome, NULL);
        return -1;
    }
    add_member(hello.rank, connection, &welcome);
    *rank = hello.rank;
    return ranks[hello.rank].line;
}

static void judge_exit(int rank, int status) {
    struct rank *self = &ranks[rank];
    if (WIFSIGNALED(status)) {
        self->exit_code = EXIT_SIGNAL_BASE + WTERMSIG(status);
        verdict_record(VERDICT_FATAL, self->exit_code, "rank %d was killed by signal %d, %s", rank,
                       WTERMSIG(status), verdict_signal_name(WTERMSIG(status)));
    } else if (WEXITSTATUS(status)) {
        self->exit_code = WEXITSTATUS(status);
        const char *when = self->has_finalized ? " after MPI_Finalize"
                           : self->has_joined  ? " before MPI_Finalize"
                                               : "";
        verdict_record(self->has_finalized ? VERDICT_FAILED_LATE : VERDICT_FATAL, self->exit_code,
                       "rank %d exited with code %d%s", rank, self->exit_code, when);
    }
}

/* Besides its children, the agent sees the exits of members that have outlived their wrappers. */
static void take_exit(int rank, pid_t pid, int status) {
    ranks_hear(rank);
    judge_exit(rank, status);
    drop_member_if_dead(rank);
    if (ranks[rank].child != pid) return;
    ranks[rank].child = 0;
    retire_if_ended(rank);
}

void ranks_reap(void) {
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
        for (int rank = 0; rank < options.rank_count; rank++)
            if (ranks[rank].child == pid || ranks[rank].member == pid) take_exit(rank, pid, status);
}

bool ranks_all_ended(void) { return running_count == 0; }

void ranks_signal(int signal) {
    for (const struct rank *rank = ranks; rank < ranks + options.rank_count; rank++)
        if (rank->member || rank->child) kill(rank->member ? rank->member : rank->child, signal);
}

void ranks_signal_wrappers(int signal) {
    for (const struct rank *rank = ranks; rank < ranks + options.rank_count; rank++)
        if (rank->member && rank->child && rank->child != rank->member) kill(rank->child, signal);
}
