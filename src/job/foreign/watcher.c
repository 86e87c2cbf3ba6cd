#include "job/foreign/watcher.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"
#include "job/foreign/deadline.h"
#include "job/launch/launcher.h"
#include "job/launch/prefix.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SECONDS_TO_INVITE = 5, MOMENT = 10 * MILLISECOND };

static pid_t starter; /* which forks the watcher and exits, so that the program has no child */
static int control = -1, line = -1;

/* The program may have closed a standard stream, and may yet write to its number. */
static int clear_of_streams(int descriptor) {
    if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

/* Tools that were loaded into the program are not meant for the watcher. */
static char **make_environment(void) {
    size_t count = 0;
    while (environ && environ[count]) count++;
    char **entries = calloc(count + 1, sizeof *entries), **next = entries;
    for (size_t i = 0; entries && i < count; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0 &&
            strncmp(environ[i], "LD_AUDIT=", strlen("LD_AUDIT=")) != 0)
            *next++ = environ[i];
    return entries;
}

/* Signals for the job, which a batch system sends to all its processes, stay blocked in it. */
static pid_t spawn(const char *path, char *role, int input, char **environment) {
    char *words[] = {"tutti-watcher", WATCHER_OPTION, role, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
    pid_t pid = 0;
    int error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO)
                    ?: posix_spawn(&pid, path, &actions, &attributes, words, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error ? 0 : pid;
}

static void start(char *role) {
    char path[PATH_MAX];
    int ends[2];
    if (!settings.has_watcher || !prefix_find_mpiexec(path) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return;
    control = clear_of_streams(ends[0]);
    int input = clear_of_streams(ends[1]);
    char **environment = make_environment();
    if (environment && input >= 0) starter = spawn(path, role, input, environment);
    free(environment);
    if (input >= 0) close(input);
}

int watcher_start(bool spans_hosts, struct watcher_invitation *invitation) {
    const char *wish = job.rank == 0 ? settings_profile_wish() : NULL;
    char *role = job.rank == 0 && spans_hosts ? WATCHER_INVITES : wish ? WATCHER_ANSWERS : NULL;
    start(role);
    if (role && starter &&
        deadline_await_input(control, clock_nanoseconds() + (int64_t)SECONDS_TO_INVITE * SECOND))
        recv(control, invitation, sizeof *invitation, MSG_DONTWAIT);
    if (!wish || invitation->is_profiled) return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER, "%s is set, but the watcher that would write that file %s",
                     wish,
                     !settings.has_watcher ? "is off (TUTTI_WATCHER)"
                     : starter             ? "has failed"
                                           : "cannot be started; it is this library's bin/mpiexec");
}

/* The socket stays open, since until the watcher has ranks, its hang-up is what ends it. */
void watcher_brief(const struct watcher_invitation *invitation, int memory_file, int listener) {
    if (!starter) return;
    struct watcher_brief brief = {bootstrap_version(), *invitation};
    int descriptors[] = {[BRIEF_MEMORY] = memory_file, [BRIEF_LISTENER] = listener};
    bootstrap_send(control, &brief, sizeof brief, descriptors);
    TEMP_FAILURE_RETRY(waitpid(starter, NULL, 0));
}

void watcher_join(int connection) {
    struct bootstrap_hello hello = {bootstrap_version(), job.rank};
    line = clear_of_streams(connection);
    if (line < 0) return;
    bootstrap_send(line, &hello, sizeof hello, NULL);
    launcher_own_use_line(line);
}

/* A watcher never speaks, so any event is its end. */
static bool stays_for(int milliseconds) {
    return line >= 0 && poll(&(struct pollfd){.fd = line, .events = POLLIN}, 1, milliseconds) <= 0;
}

bool watcher_is_present(void) { return node_memory && stays_for(0); }

bool watcher_claim_dismissal(int *exit_status) {
    int32_t dismissal = node_memory->dismissal;
    *exit_status = dismissal - 1;
    return dismissal > 0 && atomic_compare_exchange_strong(&node_memory->dismissal, &dismissal, -1);
}

bool watcher_is_worth_waiting_for(void) {
    nanosleep(&(struct timespec){.tv_nsec = MOMENT}, NULL);
    return stays_for(0) || node_memory->dismissal;
}

void watcher_outlast(void) {
    if (line < 0 || !node_memory->is_profiled) return;
    shutdown(line, SHUT_WR);
    while (stays_for(-1)) continue;
}
