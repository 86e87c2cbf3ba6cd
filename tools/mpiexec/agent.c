#include "agent.h"

#include "base/clock.h"
#include "descendants.h"
#include "fail.h"
#include "job/bootstrap.h"
#include "options.h"
#include "placement.h"
#include "ranks.h"
#include "verdict.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    /* Often all ranks meet one fault, and only rank 0 explains it; it must get the chance. */
    TERMINATE_AFTER = 100 * MILLISECOND,
    KILL_AFTER = 400 * MILLISECOND,
    KILL_AFTER_INTERRUPT = 2 * SECOND,
};

static const int64_t never = INT64_MAX;

/* What an epoll event is about: a descriptor, or for EVENT_LINE a rank. */
union event {
    struct {
        enum event_kind { EVENT_FRONT, EVENT_SIGNAL, EVENT_CALL, EVENT_HELLO, EVENT_LINE } kind;
        int subject;
    };
    uint64_t bits;
};

static int events;
static int64_t timeout_at = never, terminate_at = never, kill_at = never;

static void watch(int descriptor, enum event_kind kind, int subject) {
    union event event = {.kind = kind, .subject = subject};
    must(epoll_ctl(events, EPOLL_CTL_ADD, descriptor,
                   &(struct epoll_event){EPOLLIN, {.u64 = event.bits}}),
         "watch a descriptor");
}

static void listen_as(const char *job_name) {
    struct sockaddr_un address;
    socklen_t length = bootstrap_address(job_name, &address);
    int listener = must(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                        "open the job's socket");
    must(bind(listener, (struct sockaddr *)&address, length), "name the job's socket");
    must(listen(listener, SOMAXCONN), "listen on the job's socket");
    watch(listener, EVENT_CALL, listener);
}

static void watch_signals(sigset_t signals) {
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    int queue = must(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "watch for signals");
    watch(queue, EVENT_SIGNAL, queue);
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

static void take_call(int listener) {
    int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (connection < 0 && (errno == EAGAIN || errno == ECONNABORTED)) return;
    if (bootstrap_peer(must(connection, "accept a rank's call")) > 0)
        watch(connection, EVENT_HELLO, connection);
    else
        close(connection);
}

static void take_hello(int connection) {
    int rank, line = ranks_admit(connection, &rank);
    if (line >= 0) watch(line, EVENT_LINE, rank);
    close(connection);
}

static void take_signal(int signal, bool ranks_have_it) {
    if (signal_ends_job(signal)) {
        if (verdict_is_fatal()) return;
        verdict_record(VERDICT_FATAL, EXIT_SIGNAL_BASE + signal,
                       "the job was ended by signal %d, %s", signal, verdict_signal_name(signal));
        kill_at = clock_nanoseconds() + KILL_AFTER_INTERRUPT;
    }
    if (ranks_have_it) return;
    ranks_signal(signal);
    if (signal_ends_job(signal)) ranks_signal_wrappers(signal);
}

static void take_signals(int queue) {
    struct signalfd_siginfo info;
    /* What the front process did not send came to the whole group, as from the terminal. */
    while (read(queue, &info, sizeof info) == sizeof info)
        if (info.ssi_signo != SIGCHLD)
            take_signal((int)info.ssi_signo, (pid_t)info.ssi_pid != getppid());
    ranks_reap();
}

static void take_event(union event event) {
    switch (event.kind) {
    case EVENT_FRONT:
        verdict_record(VERDICT_FATAL, EXIT_FAILURE, "mpiexec was killed");
        kill_at = 0;
        break;
    case EVENT_SIGNAL: take_signals(event.subject); break;
    case EVENT_CALL: take_call(event.subject); break;
    case EVENT_HELLO: take_hello(event.subject); break;
    case EVENT_LINE: ranks_hear(event.subject); break;
    }
}

/* Does what is due, and returns when more will be. */
static int64_t keep_deadlines(int64_t now) {
    if (now >= timeout_at) {
        verdict_record(VERDICT_FATAL, EXIT_TIMEOUT, "timeout: the job was ended after %g s",
                       options.timeout);
        timeout_at = never;
    }
    if (verdict_is_fatal() && kill_at == never) {
        terminate_at = now + TERMINATE_AFTER;
        kill_at = now + KILL_AFTER;
    }
    if (now >= terminate_at) {
        ranks_signal_wrappers(SIGTERM); /* first, or a shell would remark on its child's death */
        ranks_signal(SIGTERM);
        terminate_at = never;
    }
    return min64(min64(timeout_at, terminate_at), min64(kill_at, ranks_check_silent_members(now)));
}

static void supervise(void) {
    for (;;) {
        int64_t now = clock_nanoseconds(), wait = keep_deadlines(now) - now;
        if (ranks_all_ended() || now >= kill_at) return;
        struct epoll_event ready[64];
        int milliseconds = (int)min64(wait / MILLISECOND + 1, INT32_MAX);
        int count = epoll_wait(events, ready, ARRAY_LENGTH(ready), milliseconds);
        for (int i = 0; i < count; i++) take_event((union event){.bits = ready[i].data.u64});
    }
}

int agent_run(int front, int pipe_channel, const sigset_t *signals) {
    prctl(PR_SET_NAME, "tutti-agent"); /* so it survives "killall mpiexec", and clears up */
    descendants_adopt();
    events = must(epoll_create1(EPOLL_CLOEXEC), "watch the job");
    watch(front, EVENT_FRONT, front);
    watch_signals(*signals);

    uint64_t random;
    char job_name[32];
    must((int)getrandom(&random, sizeof random, 0), "draw the job's name");
    snprintf(job_name, sizeof job_name, "tutti-%016" PRIx64, random);
    listen_as(job_name);

    int tie[2];
    bool is_tied = tie_group_to_agent(tie);
    placement_choose();
    if (options.timeout > 0) timeout_at = clock_nanoseconds() + (int64_t)(options.timeout * SECOND);
    ranks_start(job_name, pipe_channel);
    close(pipe_channel);
    supervise();

    if (verdict_is_fatal()) {
        ranks_signal_wrappers(SIGKILL);
        ranks_signal(SIGKILL);
        descendants_kill();
    }
    /* Like a shell, a job that ends well leaves alone what it put in the background. */
    for (int i = 0; is_tied && i < 2; i++) fcntl(tie[i], F_SETFL, 0);
    return verdict_announce();
}
