#include "mpiexec/agents/remote.h"

#include "mpiexec/agents/callback.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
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

void remote_configure(const char *shell) {
    remote.shell = shell && *shell ? shell : setting("TUTTI_RSH");
    remote.system = shell || *remote.shell ? BATCH_NONE : batch_system();
    read_number("TUTTI_LAUNCH_FANOUT", 1, MOST_RANKS, &remote.fanout);
    if (remote.system) remote.fanout = MOST_RANKS; /* its command is sure to work only here */
    read_number("TUTTI_LAUNCH_TIMEOUT", LEAST_TIMEOUT, MOST_TIMEOUT, &remote.launch_timeout);
    read_number("TUTTI_HOST_TIMEOUT", LEAST_TIMEOUT, MOST_TIMEOUT, &remote.host_timeout);
}

/* Watchers call back as the agents of a Slurm step do. Lost hosts are their launcher's business. */
void remote_configure_watchers(void) {
    remote.only_watches = true;
    remote.system = BATCH_SLURM;
    remote.fanout = MOST_RANKS;
    remote.host_timeout = MOST_TIMEOUT;
}

void remote_encode(struct bytes *bytes) {
    bytes_add_text(bytes, remote.shell);
    bytes_add_number(bytes, (int32_t)remote.system);
    bytes_add_number(bytes, remote.fanout);
    bytes_add_number(bytes, remote.launch_timeout);
    bytes_add_number(bytes, remote.host_timeout);
}

void remote_decode(struct reader *reader) {
    remote.shell = must_format("%s", reader_text(reader));
    remote.system = (enum batch_system)reader_number(reader, 0, BATCH_SYSTEM_COUNT - 1);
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

static const char srun[] = "srun --ntasks-per-node=1 --overlap --whole --cpu-bind=none --mpi=none "
                           "--kill-on-bad-exit=1 --wait=0 --export=ALL --input=all --chdir=/ "
                           "--job-name=tutti-agent";
static const char *const starters[BATCH_SYSTEM_COUNT] = {
    [BATCH_NONE] = "ssh -T -x -o BatchMode=yes",
    [BATCH_SLURM] = srun,
    [BATCH_TORQUE] = "pbsdsh -h",
    [BATCH_PBS] = "pbs_tmrsh",
    [BATCH_LSF] = "blaunch",
    [BATCH_GRID_ENGINE] = "qrsh -inherit -V",
};

/* PBS and Grid Engine do not always put their commands in a job's PATH. */
static void add_to_path(const char *folder) {
    setenv("PATH", must_format("%s:%s", getenv("PATH") ?: "/usr/bin:/bin", folder), true);
}

/* The step is to get all that the job has on each node, whatever the job asked for each task. */
static void prepare_for_slurm(void) {
    static const char *const options[] = {"SLURM_NTASKS_PER_NODE",
                                          "SLURM_NTASKS_PER_CORE",
                                          "SLURM_NTASKS_PER_SOCKET",
                                          "SLURM_NTASKS_PER_GPU",
                                          "SLURM_DISTRIBUTION",
                                          "SLURM_CPUS_PER_TASK",
                                          "SRUN_CPUS_PER_TASK",
                                          "SLURM_TRES_PER_TASK",
                                          "SLURM_GPUS_PER_TASK",
                                          "SLURM_CPUS_PER_GPU",
                                          "SLURM_GPUS",
                                          "SLURM_GPU_BIND",
                                          "SLURM_TRES_BIND",
                                          "SLURM_MEM_BIND",
                                          "SLURM_LABELIO",
                                          "SLURM_UNBUFFEREDIO",
                                          "SLURM_STDOUTMODE",
                                          "SLURM_STDERRMODE",
                                          "SLURM_HOSTFILE",
                                          "SLURM_EXACT"};
    for (size_t i = 0; i < ARRAY_LENGTH(options); i++) unsetenv(options[i]);
    setenv("SLURM_EXTERNAL_LAUNCHER", "1", true); /* before 23.11, srun refuses the option */
}

static void prepare_environment(void) {
    if (remote.system == BATCH_SLURM) prepare_for_slurm();
    if (remote.system == BATCH_PBS)
        add_to_path(must_format("%s/bin", getenv("PBS_EXEC") ?: "/opt/pbs"));
    if (remote.system == BATCH_GRID_ENGINE && getenv("SGE_ROOT"))
        add_to_path(must_format("%s/bin/%s", getenv("SGE_ROOT"), setting("ARC")));
}

/* The starter, followed by these words, which sh does not read. */
static struct command *start(const char *const *words) {
    const char *starter = *remote.shell ? remote.shell : starters[remote.system];
    char *script = must_format("exec %s \"$@\"", starter), *text = must_format("%s", starter);
    const char *line[16] = {"sh", "-c", script, "sh"};
    for (const char **end = line + 4; *words; words++) {
        char *longer = must_format("%s %.300s", text, *end++ = *words);
        free(text);
        text = longer;
    }
    struct command *command =
        command_start(text, (char *const *)line, remote_calls_back(), prepare_environment);
    free(script);
    return command;
}

static const char *own_file(void) {
    static char *path;
    if (!path && !(path = realpath("/proc/self/exe", NULL)))
        err(EXIT_FAILURE, "cannot find mpiexec's own file");
    return path;
}

static struct command *start_by_login(const struct host *host) {
    bool has_user = host->user && !remote.system && !strchr(host->name, '@');
    char *target =
        must_format("%s%s%s", has_user ? host->user : "", has_user ? "@" : "", host->name);
    char *port = must_format("%d", host->port), *line = command_for_login_shell(own_file());
    const char *words[] = {"-p", port, target, line, NULL};
    struct command *command = start(host->port && !remote.system ? words : words + 2);
    free(line);
    free(port);
    free(target);
    return command;
}

/* PBS gives a task no input, and other users could read its command line. */
struct command *remote_start(const struct host *host) {
    if (!remote_calls_back()) return start_by_login(host);
    struct command *command =
        start((const char *[]){host->name, own_file(), REMOTE_AGENT_OPTION, CALLBACK_OPTION,
                               callback_invitation_file(), host->name, NULL});
    events_close(&command->input);
    return command;
}

struct command *remote_start_step(const char *nodes, int count) {
    char number[16];
    snprintf(number, sizeof number, "%d", count);
    struct command *command =
        start((const char *[]){"--nodes", number, "--ntasks", number, "--nodelist", nodes,
                               own_file(), REMOTE_AGENT_OPTION, CALLBACK_OPTION, "-", NULL});
    dprintf(command->input, "%s", callback_invitation());
    events_close(&command->input);
    return command;
}
