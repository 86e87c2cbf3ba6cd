/* mpiexec is two processes. This one, the front, relays output and signals; its child, the agent,
 * runs the ranks. If either is killed, the other kills the job. Each further host has the same
 * pair, whose agent sends the output here. */
#include "job/foreign/watcher.h"
#include "mpiexec/agents/agent.h"
#include "mpiexec/agents/callback.h"
#include "mpiexec/agents/remote.h"
#include "mpiexec/diagnosis/debugger.h"
#include "mpiexec/fail.h"
#include "mpiexec/options/options.h"
#include "mpiexec/ranks/descendants.h"
#include "mpiexec/ranks/seating.h"
#include "mpiexec/ranks/spawn.h"
#include "mpiexec/signals/front_signals.h"
#include "mpiexec/stdio/output.h"
#include "mpiexec/stdio/pipes.h"
#include "mpiexec/stdio/sink.h"
#include "mpiexec/watcher/watcher.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t agent;
static char **given_words;

/* Otherwise the first pipes would take their numbers. */
static void fill_standard_descriptors(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0) must(open("/dev/null", O_RDWR), "open /dev/null");
}

/* Leaves the kernel's copy free for take_agents_name. */
static char **copy_command_line(int count, char **words) {
    static char **copy;
    copy = must_allocate((size_t)count + 1, sizeof *copy);
    for (int i = 0; i < count; i++) copy[i] = must_format("%s", words[i]);
    program_invocation_name = copy[0];
    program_invocation_short_name = basename(copy[0]);
    given_words = words;
    return copy;
}

/* So "killall mpiexec" and "pkill -f mpiexec" miss the agent. It can then clear up, and does not
 * take their signal for one that was sent to every process. */
static void take_agents_name(void) {
    static const char name[] = "tutti-agent";
    prctl(PR_SET_NAME, name);
    size_t room = strlen(*given_words) + 1;
    for (char **word = given_words; *word; word++) memset(*word, 0, strlen(*word));
    snprintf(*given_words, room, "%s", name);
}

/* Returns a socket that is the agent's stderr, on which it speaks only as it exits. */
static int start_agent(bool is_root, const sigset_t *signals, int *pipe_channel) {
    int line[2], channel[2];
    must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line), "open a line to the agent");
    must(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, channel),
         "open a line to the agent");
    agent = must(fork(), "start the agent");
    close(line[agent != 0]);
    close(channel[agent != 0]);
    if (agent == 0) {
        take_agents_name();
        dup2(line[1], STDERR_FILENO);
        pipes_use_channel(channel[1]);
        _exit(agent_run(is_root, line[1], signals));
    }
    *pipe_channel = channel[0];
    return line[0];
}

static int conclude(int agent_line) {
    char verdict[64 * KIB];
    ssize_t length = recv(agent_line, verdict, sizeof verdict, MSG_WAITALL);
    int status = 0;
    front_signals_forget_agent();
    waitpid(agent, &status, 0);
    if (WIFSIGNALED(status)) {
        descendants_kill(NULL);
        errx(EXIT_SIGNAL_BASE + WTERMSIG(status), "the job's agent was killed by signal %d (%s)",
             WTERMSIG(status), strsignal(WTERMSIG(status)));
    }
    const struct sink *failed = sink_failed();
    int exit_code = WEXITSTATUS(status), lost = failed ? failed->failure : 0;
    bool reader_ended_it = lost == EPIPE && exit_code == EXIT_SIGNAL_BASE + SIGPIPE;
    if (length > 0 && !reader_ended_it) output_say(verdict, (size_t)length);
    if (lost && lost != EPIPE)
        errx(exit_code ? exit_code : EXIT_FAILURE, "output%s%s was lost: %s",
             failed->path ? " to " : "", failed->path ?: "", strerror(lost));
    return exit_code;
}

static void prepare_job(int argc, char **argv) {
    options_parse(argc, argv);
    if (options.is_dry_run) exit(seating_rehearse(&options.plan, options.host_of));
    if (options.host_of) remote_configure(options.remote_shell);
    output_prepare();
    debugger_prepare();
}

int main(int argc, char **argv) {
    fill_standard_descriptors();
    argv = copy_command_line(argc, argv);
    setvbuf(stderr, NULL, _IOLBF, 0); /* so that each message is one write */
    if (argc > 1 && !strcmp(argv[1], WATCHER_OPTION)) {
        watcher_run(argv[2]);
        _exit(EXIT_SUCCESS);
    }
    bool is_root = argc < 2 || strcmp(argv[1], REMOTE_AGENT_OPTION) != 0;
    bool calls_back = !is_root && argc > 3 && !strcmp(argv[2], CALLBACK_OPTION);
    if (is_root) prepare_job(argc, argv);
    if (calls_back) callback_dial(argv[3], argv[4]);
    spawn_note_inheritance();
    descendants_adopt();

    signal(SIGCHLD, SIG_DFL);
    sigset_t signals = front_signals_hold(is_root);
    int pipe_channel, agent_line = start_agent(is_root, &signals, &pipe_channel);
    front_signals_pass_on(&signals, agent, agent_line);

    if (options.plan.is_held) debugger_meet(agent_line);
    output_relay(pipe_channel, agent_line);
    int exit_code = conclude(agent_line);
    if (calls_back) callback_hang_up();
    front_signals_die_if_interrupted();
    return exit_code;
}
