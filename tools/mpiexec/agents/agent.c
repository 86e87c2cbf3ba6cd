#include "mpiexec/agents/agent.h"

#include "base/clock.h"
#include "job/launch/bootstrap.h"
#include "mpiexec/agents/rounds.h"
#include "mpiexec/agents/streams.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/diagnosis/deadlock_detector.h"
#include "mpiexec/diagnosis/findings.h"
#include "mpiexec/diagnosis/leftovers.h"
#include "mpiexec/diagnosis/probe.h"
#include "mpiexec/diagnosis/status.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"
#include "mpiexec/options/options.h"
#include "mpiexec/pmi/barrier.h"
#include "mpiexec/profile/profile.h"
#include "mpiexec/ranks/descendants.h"
#include "mpiexec/ranks/ranks.h"
#include "mpiexec/signals/interrupt.h"
#include "mpiexec/verdict.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Often all ranks meet one fault, and only rank 0 explains it; it must get the chance. */
    TERMINATE_AFTER = 100 * MILLISECOND,
    KILL_AFTER = 400 * MILLISECOND,
};

static int64_t terminate_at = never, kill_at = never;
static bool has_lost_front, is_told_to_finish, are_ranks_over;
static int signal_queue, front_line;

static bool is_orphaned(void) { return has_lost_front || tree_has_lost_parent(); }

static void hear_front(void *subject __attribute__((unused))) {
    char signal;
    if (read(front_line, &signal, 1) <= 0)
        has_lost_front = true;
    else if (signal == FRONT_RELEASES_RANKS)
        launch_release(launches);
    else if (signal != INTERRUPT_REPEATED)
        interrupt_take(signal, INTERRUPT_FRONT);
    else
        verdict_record(VERDICT_FATAL, EXIT_FAILURE,
                       "a second signal killed the ranks that were still running");
}

/* Puts the job in a process group that the kernel kills when the agent dies: whichever end of the
 * pair is closed first, the other sees it. On a terminal, the job must stay in the shell's group to
 * be able to read and to be suspended. Returns whether there is such a group. */
static bool tie_group_to_agent(int pair[2]) {
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (terminal >= 0) close(terminal);
    if (terminal >= 0 || setpgid(0, 0) || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair))
        return false;
    for (int i = 0; i < 2; i++) bootstrap_kill_on_hangup(pair[i], -getpid());
    return true;
}

static void pass_on(int signal, bool ranks_have_it) {
    if (ranks_have_it || are_ranks_over) return;
    ranks_signal(signal);
    if (signal != SIGUSR1 && signal != SIGUSR2) ranks_signal_wrappers(signal);
}

static void take_signals(void *subject __attribute__((unused))) {
    struct signalfd_siginfo info;
    while (read(signal_queue, &info, sizeof info) == sizeof info) {
        int signal = (int)info.ssi_signo;
        if (signal_ends_job(signal)) interrupt_take(signal, INTERRUPT_DIRECT);
        if (signal_ends_job(signal) || signal == SIGCHLD) continue;
        if (tree_is_root())
            tree_send_down(EVERY_AGENT, (struct message){.kind = MESSAGE_SIGNAL, .number = signal});
        /* What the front process did not send came to the whole group, as from the terminal. */
        pass_on(signal, (pid_t)info.ssi_pid != getppid() || signal == SIGCONT);
    }
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        ranks_take_exit(pid, status);
        tree_take_exit(pid, status);
    }
}

/* While a job is suspended, its agents stay awake for their heartbeats and for `tutti status`. */
static void watch_signals(sigset_t signals, bool stays_awake) {
    sigaddset(&signals, SIGCHLD);
    if (stays_awake && !signal_is_ignored(SIGTSTP)) sigaddset(&signals, SIGTSTP);
    if (stays_awake) sigaddset(&signals, SIGCONT);
    signal_queue = must(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "watch for signals");
    events_watch(signal_queue, EPOLLIN, take_signals, NULL);
    sigaddset(&signals, SIGPIPE);
    if (stays_awake) sigaddset(&signals, SIGTTIN);
    if (stays_awake) sigaddset(&signals, SIGTTOU);
    sigprocmask(SIG_BLOCK, &signals, NULL);
}

static bool take_message(const struct message *message) {
    switch (message->kind) {
    case MESSAGE_SIGNAL:
        if (signal_ends_job(message->number))
            interrupt_take(message->number, INTERRUPT_ELSEWHERE);
        else
            pass_on(message->number, false);
        return true;
    case MESSAGE_FINISH: is_told_to_finish = true; return true;
    case MESSAGE_KILL:
        verdict_record(VERDICT_FATAL, EXIT_FAILURE, "the job was ended");
        return true;
    case MESSAGE_VERDICT: return verdict_take(message);
    default: return launch_take(message);
    }
}

static void tell_children_to_kill(void) {
    static bool has_told;
    if (has_told) return;
    tree_cancel_calls();
    tree_send_down(EVERY_AGENT, (struct message){.kind = MESSAGE_KILL});
    has_told = true;
}

/* Does what is due, and returns when more will be. */
static int64_t keep_deadlines(int64_t now) {
    int64_t next = min64(tree_check_neighbours(now), ranks_check_silent_members(now));
    next = min64(next, interrupt_advance(now));
    next = min64(next, detector_advance(now));
    next = min64(next,
                 probe_advance(now)); /* second, since the deadlock detector may have begun one */
    if (tree_is_root()) barrier_check(launches);
    if (verdict_is_fatal()) tell_children_to_kill();
    if (verdict_is_fatal() && kill_at == never) {
        terminate_at = now + TERMINATE_AFTER;
        kill_at = now + KILL_AFTER;
    }
    if (now >= terminate_at) {
        ranks_signal_wrappers(SIGTERM); /* first, or a shell would remark on its child's death */
        ranks_signal(SIGTERM);
        terminate_at = never;
    }
    return min64(terminate_at, min64(kill_at, next));
}

static bool have_all_jobs_ended(void) {
    if (!tree_is_root()) return is_told_to_finish;
    for (const struct launch *launch = launches; launch; launch = launch->next)
        if (!rounds_are_over(launch)) return false;
    return true;
}

static void supervise(void) {
    for (;;) {
        int64_t now = clock_nanoseconds(), deadline = keep_deadlines(now);
        if (is_orphaned()) return;
        if (verdict_is_fatal() ? ranks_all_ended() || now >= kill_at : have_all_jobs_ended())
            return;
        tree_flush();
        events_handle(deadline);
    }
}

static bool has_output_left(void) {
    for (const struct launch *launch = launches; launch; launch = launch->next)
        if (streams_have_output_left(launch)) return true;
    return !pipes_are_handed_over();
}

/* Passes on the last output, however slowly it is read, and waits for the agents below. */
static void wind_up(void) {
    int64_t cut_off_at = clock_nanoseconds() + PIPES_LINGER;
    for (;;) {
        int64_t now = clock_nanoseconds(), deadline = tree_check_neighbours(now);
        if (now >= cut_off_at) {
            for (struct launch *launch = launches; launch; launch = launch->next)
                streams_cut_off(launch);
            cut_off_at = never;
        }
        tree_flush();
        if (is_orphaned() || (!has_output_left() && tree_leave())) return;
        events_handle(min64(deadline, cut_off_at));
    }
}

int agent_run(bool is_root, int front, const sigset_t *signals) {
    descendants_adopt();
    events_open();
    front_line = front;
    events_watch(front, EPOLLIN, hear_front, NULL);
    watch_signals(*signals, is_root);
    int tie[2];
    bool is_tied = tie_group_to_agent(tie);
    tree_open(is_root, take_message);
    if (is_root) launch_start(options.plan, options.host_of, options.exported);
    if (is_root) status_listen(getppid());
    if (is_root) detector_open(launches, pipes_say);
    supervise();

    are_ranks_over = true;
    if (is_orphaned()) verdict_record(VERDICT_FATAL, EXIT_FAILURE, "mpiexec was killed");
    verdict_escalate();
    if (verdict_is_fatal()) tell_children_to_kill();
    if (!has_lost_front) kill(getppid(), AGENT_ENDS_RANKS);
    tree_flush();
    /* Like a shell, a job that ends well leaves alone what it put in the background. */
    if (verdict_is_fatal()) {
        ranks_signal_wrappers(SIGKILL);
        ranks_signal(SIGKILL);
        descendants_kill(tree_has_process);
    } else if (is_root) {
        tree_send_down(EVERY_AGENT, (struct message){.kind = MESSAGE_FINISH});
    }
    ranks_remove_scratch_files();
    ranks_collect_profiles();
    wind_up();
    for (int i = 0; is_tied && i < 2; i++) fcntl(tie[i], F_SETFL, 0);
    if (!is_root) return is_orphaned();
    leftovers_announce();
    int check_code = findings_announce(), exit_code = verdict_announce() ?: check_code;
    profile_write_files(launches, exit_code);
    return exit_code;
}
