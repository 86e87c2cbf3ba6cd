#include "mpiexec/agents/remote.h"

#include "mpiexec/agents/agent.h"
#include "mpiexec/fail.h"

#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { LEAST_TIMEOUT = 2, MOST_TIMEOUT = 1000000 };

struct remote remote = {.shell = "", .fanout = 32, .launch_timeout = 30, .host_timeout = 10};

static const char *setting(const char *name) {
    const char *text = getenv(name);
    return text ? text + strspn(text, " \t\r\n") : "";
}

static void read_number(const char *name, int least, int most, int *number) {
    const char *text = setting(name);
    if (!*text) return;
    char *end;
    long value = strtol(text, &end, 10);
    if (end[strspn(end, " \t\r\n")] || value < least || value > most)
        errx(EXIT_USAGE, "%s is \"%s\", but must be a whole number from %d to %d", name, text,
             least, most);
    *number = (int)value;
}

void remote_configure(void) {
    remote.shell = setting("TUTTI_RSH");
    remote.uses_srun = !*remote.shell && *setting("SLURM_JOB_NODELIST");
    read_number("TUTTI_LAUNCH_FANOUT", 1, MOST_RANKS, &remote.fanout);
    read_number("TUTTI_LAUNCH_TIMEOUT", LEAST_TIMEOUT, MOST_TIMEOUT, &remote.launch_timeout);
    read_number("TUTTI_HOST_TIMEOUT", LEAST_TIMEOUT, MOST_TIMEOUT, &remote.host_timeout);
}

void remote_encode(struct bytes *bytes) {
    bytes_add_text(bytes, remote.shell);
    bytes_add_number(bytes, remote.uses_srun);
    bytes_add_number(bytes, remote.fanout);
    bytes_add_number(bytes, remote.launch_timeout);
    bytes_add_number(bytes, remote.host_timeout);
}

void remote_decode(struct reader *reader) {
    remote.shell = must_format("%s", reader_text(reader));
    remote.uses_srun = reader_number(reader, 0, 1);
    remote.fanout = reader_number(reader, 1, MOST_RANKS);
    remote.launch_timeout = reader_number(reader, LEAST_TIMEOUT, MOST_TIMEOUT);
    remote.host_timeout = reader_number(reader, LEAST_TIMEOUT, MOST_TIMEOUT);
}

/* Backslashes are the one way of quoting on which sh, csh and fish agree. */
static char *command_for_login_shell(const char *program) {
    struct bytes command = {0};
    for (const char *next = program; *next; next++) {
        if (isascii(*next) && !isalnum(*next) && !strchr("/._-+", *next))
            bytes_add(&command, "\\", 1);
        bytes_add(&command, next, 1);
    }
    bytes_add_text(&command, " " REMOTE_AGENT_OPTION);
    return command.data;
}

/* The step gets all that the job has on its node, whatever the job asked for each task. */
static const char srun[] = "srun --nodes=1 --ntasks=1 --overlap --whole --cpu-bind=none --mpi=none "
                           "--export=ALL --input=all --chdir=/ --job-name=tutti-agent --nodelist";
static const char ssh[] = "ssh -T -x -o BatchMode=yes";

/* srun would take these for options, or shape the step by them. */
static void forget_slurm_options(void) {
    static const char *const names[] = {
        "SLURM_NTASKS_PER_NODE", "SLURM_NTASKS_PER_CORE", "SLURM_NTASKS_PER_SOCKET",
        "SLURM_NTASKS_PER_GPU",  "SLURM_DISTRIBUTION",    "SLURM_CPUS_PER_TASK",
        "SRUN_CPUS_PER_TASK",    "SLURM_TRES_PER_TASK",   "SLURM_GPUS_PER_TASK",
        "SLURM_LABELIO",         "SLURM_UNBUFFEREDIO",    "SLURM_STDOUTMODE",
        "SLURM_STDERRMODE",      "SLURM_HOSTFILE",        "SLURM_EXACT"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) unsetenv(names[i]);
}

static _Noreturn void become_command(char *const *words, const int streams[3], pid_t parent) {
    sigset_t none;
    sigemptyset(&none);
    setsid();
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent) _exit(EXIT_FAILURE);
    for (int i = 0; i < 3; i++) dup2(streams[i], i);
    if (remote.uses_srun) forget_slurm_options();
    /* A batch system signals this too, and the far ranks need it while they finish. */
    for (int number = 1; number < SIGSYS; number++)
        if (signal_ends_job(number)) signal(number, SIG_IGN);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execv("/bin/sh", words);
    _exit(EXIT_CANNOT_RUN);
}

static void run(struct remote_command *command, char *const *words) {
    int input[2], output[2], errors[2];
    must(pipe2(input, O_CLOEXEC) | pipe2(output, O_CLOEXEC) | pipe2(errors, O_CLOEXEC),
         "open a pipe");
    int far_ends[] = {input[0], output[1], errors[1]};
    pid_t parent = getpid();
    command->pid = must(fork(), "start an agent");
    if (!command->pid) become_command(words, far_ends, parent);
    for (int i = 0; i < 3; i++) close(far_ends[i]);
    command->input = input[1];
    command->output = output[0];
    command->errors = errors[0];
}

struct remote_command remote_start(const char *host) {
    char *program = realpath("/proc/self/exe", NULL);
    if (!program) err(EXIT_FAILURE, "cannot find mpiexec's own file");
    const char *starter = remote.uses_srun ? srun : *remote.shell ? remote.shell : ssh;
    char *script = must_format("exec %s \"$@\"", starter), *line = command_for_login_shell(program);
    char *words[] = {"sh", "-c", script, "sh", (char *)host, line, NULL, NULL};
    if (remote.uses_srun) {
        words[5] = program;
        words[6] = REMOTE_AGENT_OPTION;
    }
    struct remote_command command = {.text = must_format("%s %s %s", starter, host, line)};
    run(&command, words);
    free(line);
    free(script);
    free(program);
    return command;
}
