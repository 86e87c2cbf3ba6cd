#include "mpiexec/signals/front_signals.h"

#include "base/clock.h"
#include "mpiexec/agents/agent.h"
#include "mpiexec/fail.h"
#include "mpiexec/options/options.h"
#include "mpiexec/signals/interrupt.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    /* `timeout`, a closing terminal and systemd each send two signals that mean one. */
    ECHO_TIME = 250 * MILLISECOND,
    SECONDS_TO_NOTICE = 1,
    /* Once the ranks have ended, only a stalled reader can hold us up for so long. */
    SECONDS_FOR_OUTPUT = 4,
};

static bool is_at_root;
static int line;
static _Atomic int64_t output_deadline;
static volatile sig_atomic_t agent, ending_signal, is_only_output_left;

/* A signal that is being ignored, as under nohup, stays so. But on another host it was the command
 * that leads there which was to ignore it. */
sigset_t front_signals_hold(bool is_root) {
    static const int candidates[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    is_at_root = is_root;
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < ARRAY_LENGTH(candidates); i++) {
        if (!is_root && signal_ends_job(candidates[i])) signal(candidates[i], SIG_DFL);
        if (!signal_is_ignored(candidates[i])) sigaddset(&signals, candidates[i]);
    }
    sigset_t held = signals;
    sigaddset(&held, AGENT_ENDS_RANKS);
    sigprocmask(SIG_BLOCK, &held, NULL);
    return signals;
}

/* The notice may wait for a stalled reader, so the other handlers, and this one, can interrupt it.
 */
static void take_alarm(int signal __attribute__((unused))) {
    static const char notice[] = "mpiexec: waiting for the ranks that have not ended on the "
                                 "signal; a second signal will kill them\n";
    if (is_only_output_left && clock_nanoseconds() >= output_deadline)
        _exit(EXIT_SIGNAL_BASE + ending_signal);
    if (is_only_output_left)
        return; /* this was the notice's alarm, which came as the ranks ended */
    int saved_errno = errno;
    if (is_at_root) (void)!write(STDERR_FILENO, notice, sizeof notice - 1);
    errno = saved_errno;
}

static void start_output_time(void) {
    output_deadline = clock_nanoseconds() + (int64_t)(SECONDS_FOR_OUTPUT - 1) * SECOND;
    alarm(SECONDS_FOR_OUTPUT);
}

static void limit_output_time(int signal __attribute__((unused))) {
    if (ending_signal && !is_only_output_left) start_output_time();
    is_only_output_left = true;
}

static void tell_agent(char news) { send(line, &news, 1, MSG_DONTWAIT | MSG_NOSIGNAL); }

static void take_ending_signal(int signal) {
    static int64_t first_at;
    if (!ending_signal) {
        ending_signal = signal;
        first_at = clock_nanoseconds();
        sigaction(
            SIGALRM,
            &(struct sigaction){.sa_handler = take_alarm, .sa_flags = SA_NODEFER | SA_RESTART},
            NULL);
        if (is_only_output_left)
            start_output_time();
        else
            alarm(SECONDS_TO_NOTICE);
        tell_agent((char)signal);
    } else if (clock_nanoseconds() - first_at > ECHO_TIME) {
        tell_agent(INTERRUPT_REPEATED);
        limit_output_time(signal); /* even if the agent does not respond */
    }
}

static void pass_on(int signal) {
    int saved_errno = errno;
    if (signal_ends_job(signal))
        take_ending_signal(signal);
    else if (agent)
        kill(agent, signal);
    errno = saved_errno;
}

/* On Ctrl-Z the agent suspends the ranks of other hosts. It must hear when that is over, even if
 * the kernel does not stop this process at all, as when no shell is there to resume it. */
static void suspend(int number) {
    int saved_errno = errno;
    signal(number, SIG_DFL);
    raise(number);
    sigaction(number,
              &(struct sigaction){.sa_handler = suspend, .sa_flags = SA_NODEFER | SA_RESTART},
              NULL);
    if (agent) kill(agent, SIGCONT);
    errno = saved_errno;
}

/* The handlers that share the variables above exclude each other, and the alarm's. */
void front_signals_pass_on(const sigset_t *signals, pid_t its_agent, int agent_line) {
    agent = its_agent;
    line = agent_line;
    struct sigaction action = {.sa_handler = pass_on, .sa_mask = *signals, .sa_flags = SA_RESTART};
    sigaddset(&action.sa_mask, AGENT_ENDS_RANKS);
    sigaddset(&action.sa_mask, SIGALRM);
    for (int number = 1; number < SIGSYS; number++)
        if (sigismember(signals, number)) sigaction(number, &action, NULL);
    action.sa_handler = limit_output_time;
    sigaction(AGENT_ENDS_RANKS, &action, NULL);
    if (options.host_of && !signal_is_ignored(SIGTSTP))
        sigaction(SIGTSTP,
                  &(struct sigaction){.sa_handler = suspend, .sa_flags = SA_NODEFER | SA_RESTART},
                  NULL);
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
}

void front_signals_forget_agent(void) { agent = 0; }

void front_signals_die_if_interrupted(void) {
    if (ending_signal != SIGINT) return;
    signal(SIGINT, SIG_DFL);
    raise(SIGINT);
}
