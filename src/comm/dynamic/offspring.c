#include "comm/dynamic/offspring.h"

#include "base/lock.h"
#include "comm/dynamic/port_name.h"
#include "job/job.h"
#include "job/launch/prefix.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PARENT_VARIABLE "TUTTI_PARENT="

/* The table lock guards these. */
static struct child {
    struct child *next;
    pid_t pid;
} * children;
static int first_failure;

static int exit_code_of(const siginfo_t *end) {
    return end->si_code == CLD_EXITED ? end->si_status : 128 + end->si_status;
}

/* The program may have reaped it already, and then its exit code is lost. */
static bool has_ended(pid_t pid, int options, siginfo_t *end) {
    *end = (siginfo_t){.si_code = CLD_EXITED};
    return TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)pid, end, WEXITED | options)) || end->si_pid;
}

static void reap(int options) {
    tables_lock();
    for (struct child **place = &children, *child; (child = *place);) {
        siginfo_t end;
        if (has_ended(child->pid, options, &end)) {
            if (!first_failure && end.si_pid) first_failure = exit_code_of(&end);
            *place = child->next;
            free(child);
        } else {
            place = &child->next;
        }
    }
    tables_unlock();
}

void offspring_await(void) {
    reap(0);
    if (first_failure) job_report_spawned_failure(first_failure);
}

/* The error is all that the program hears of such a failure, so it may recover. */
int offspring_check_running(pid_t launcher) {
    siginfo_t end;
    if (!has_ended(launcher, WNOHANG, &end)) return MPI_SUCCESS;
    if (!end.si_pid || exit_code_of(&end) == 0)
        return error_new(MPI_ERR_SPAWN, "the spawned processes ended without calling MPI_Init");
    return error_new(MPI_ERR_SPAWN,
                     "the spawned processes failed to start: mpiexec has said why, "
                     "and exited with code %d",
                     exit_code_of(&end));
}

/* Without memory to remember it, it is merely not waited for. */
void offspring_adopt(pid_t launcher) {
    siginfo_t end;
    struct child *child =
        has_ended(launcher, WNOHANG | WNOWAIT, &end) && !end.si_pid ? NULL : malloc(sizeof *child);
    if (!child) return;
    tables_lock();
    *child = (struct child){children, launcher};
    children = child;
    tables_unlock();
}

/* The secret must not be on a command line, which every user can read. */
static char **make_environment(char *variable) {
    size_t count = 0;
    while (environ && environ[count]) count++; /* clearenv leaves no array */
    char **entries = calloc(count + 2, sizeof *entries), **next = entries;
    if (!entries) return NULL;
    *next++ = variable;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], PARENT_VARIABLE, strlen(PARENT_VARIABLE)) != 0)
            *next++ = environ[i];
    return entries;
}

/* Returns 0 or an errno value. The children get all of the job's cores, not just this rank's. */
static int run(const char *path, char *const *words, char **environment, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int cause = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    cpu_set_t own, all;
    bool is_widened = job_agent && !sched_getaffinity(0, sizeof own, &own) &&
                      !sched_getaffinity(job_agent, sizeof all, &all) &&
                      !sched_setaffinity(0, sizeof all, &all);
    if (!cause) cause = posix_spawn(pid, path, &actions, NULL, words, environment);
    if (is_widened) sched_setaffinity(0, sizeof own, &own);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

int offspring_start(char *const *words, const char *port_name, pid_t *launcher) {
    reap(WNOHANG);
    char path[PATH_MAX], variable[sizeof PARENT_VARIABLE + PORT_NAME_BYTES];
    if (!prefix_find_mpiexec(path))
        return error_new(MPI_ERR_SPAWN, "there is no bin/mpiexec beside the library's folder");
    snprintf(variable, sizeof variable, PARENT_VARIABLE "%s", port_name);
    char **environment = make_environment(variable);
    int cause = environment ? run(path, words, environment, launcher) : ENOMEM;
    free(environment);
    return cause ? error_new(MPI_ERR_SPAWN, "cannot run %s: %s", path, strerror(cause))
                 : MPI_SUCCESS;
}
