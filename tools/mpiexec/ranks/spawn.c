#include "mpiexec/ranks/spawn.h"

#include "base/error.h"
#include "base/settings.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/fail.h"
#include "mpiexec/placement/cpus.h"
#include "mpiexec/ranks/environment.h"
#include "mpiexec/ranks/identity.h"
#include "mpiexec/ranks/interface.h"
#include "mpiexec/ranks/isolation.h"
#include "mpiexec/verdict.h"
#include "redirect/redirect.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SPARE_DESCRIPTORS = 24 };

/* An app as this host runs it. */
struct program {
    char *path;
    char *directory; /* NULL for the agent's own */
    char *directory_variable;
    struct redirection redirection;
    bool is_redirected;
    struct words environment;
};

struct programs {
    char job_variable[64], *interface; /* every app's environment points at these */
    struct program of_app[];
};

static struct rlimit inherited_limit;
static sigset_t inherited_mask;

void spawn_note_inheritance(void) {
    sigprocmask(SIG_SETMASK, NULL, &inherited_mask);
    must(getrlimit(RLIMIT_NOFILE, &inherited_limit), "read the limit on open files");
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){inherited_limit.rlim_max, inherited_limit.rlim_max});
}

static void make_environment(const struct launch *launch, const struct app *app,
                             struct program *program) {
    struct words *environment = &program->environment;
    *environment = environment_of_app(&launch->plan, app);
    if (app->directory) {
        program->directory_variable = must_format("PWD=%s", program->directory);
        environment_set(environment, program->directory_variable);
    }
    if (launch->programs->interface) environment_set(environment, launch->programs->interface);
    environment_set(environment, launch->programs->job_variable);
    identity_add(environment);
}

/* A new string: `name` as seen from `directory`, which may be NULL. */
static char *path_from(const char *directory, const char *name) {
    return *name == '/' || !directory ? must_format("%s", name)
                                      : must_format("%s/%s", directory, name);
}

/* The path of directory/name if that can be run. `cause` keeps the most telling errno. */
static char *try_program(const char *start, const char *directory, const char *name, int *cause) {
    char *folder = path_from(start, *directory ? directory : "."), *path = path_from(folder, name);
    free(folder);
    struct stat file;
    if (!stat(path, &file)) {
        if (S_ISREG(file.st_mode) && !access(path, X_OK)) return path;
        *cause = S_ISDIR(file.st_mode) ? EISDIR : EACCES;
    }
    free(path);
    return NULL;
}

static char *try_along(const char *start, const char *folders, const char *name, int *cause) {
    char *list = must_format("%s", folders), *rest = list, *path = NULL;
    while (rest && !path) path = try_program(start, strsep(&rest, ":"), name, cause);
    free(list);
    return path;
}

/* Looks in the folders of -path, then in PATH as a shell does, then in the app's directory, then in
 * mpiexec's. */
static char *find_program(const char *start, const char *directory, const struct app *app) {
    const char *name = *app->arguments.entries;
    int cause = ENOENT;
    char *path = app->search ? try_along(start, app->search, name, &cause) : NULL;
    if (!path && !strchr(name, '/'))
        path = try_along(start, getenv("PATH") ?: "/usr/bin:/bin", name, &cause);
    if (!path && directory) path = try_program(start, directory, name, &cause);
    if (!path) path = try_program(start, ".", name, &cause);
    if (!path)
        verdict_record(VERDICT_FATAL, cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN,
                       "cannot run %s: %s", name,
                       cause == ENOENT ? "no such program" : strerror(cause));
    return path;
}

static char *find_directory(const char *start, const char *name) {
    char *folder = path_from(start, name), *inside = path_from(folder, ".");
    char *path = access(inside, X_OK) ? NULL : realpath(folder, NULL);
    if (!path)
        verdict_record(VERDICT_FATAL, EXIT_USAGE, "cannot run in directory %s: %s", name,
                       strerror(errno));
    free(inside);
    free(folder);
    return path;
}

/* `start` is mpiexec's directory, which the root agent is in already. */
static bool prepare_program(const struct launch *launch, const char *start, int app_number) {
    const struct app *app = &launch->plan.apps[app_number];
    struct program *program = &launch->programs->of_app[app_number];
    const char *directory = app->directory ? app->directory : tree_is_root() ? NULL : start;
    if (directory) program->directory = find_directory(start, directory);
    if (directory && !program->directory) return false;
    make_environment(launch, app, program);
    char **own_environment = environ;
    environ = program->environment.entries;
    int error = settings_load();
    if (error)
        verdict_record(VERDICT_FATAL, EXIT_USAGE, "%s", error_message(error));
    else
        program->path = find_program(start, program->directory, app);
    program->is_redirected = settings.redirect;
    if (program->path)
        program->redirection = redirect_command(program->path, app->arguments.entries);
    environ = own_environment;
    for (char **entry = program->redirection.entries; *entry; entry++)
        environment_set(&program->environment, *entry);
    return program->path;
}

/* The root agent holds three sockets for each rank and a claim on a CPU, and its front process two
 * pipes. Any other agent holds them all. */
static bool check_descriptor_limit(int rank_count) {
    int64_t needed = (tree_is_root() ? 3L : 5L) * rank_count +
                     min64(rank_count, CPU_COUNT(cpus_allowed())) + SPARE_DESCRIPTORS;
    if (inherited_limit.rlim_max >= (rlim_t)needed) return true;
    verdict_record(VERDICT_FATAL, EXIT_FAILURE,
                   "%d ranks need %ld open files, but the hard limit (ulimit -Hn) is %ld",
                   rank_count, (long)needed, (long)inherited_limit.rlim_max);
    return false;
}

bool spawn_prepare(struct launch *launch) {
    const struct plan *plan = &launch->plan;
    struct programs *programs = launch->programs =
        must_allocate(1, sizeof *programs + (size_t)plan->app_count * sizeof(struct program));
    snprintf(programs->job_variable, sizeof programs->job_variable, "TUTTI_JOB=%s", launch->name);
    if (tree_own_interface() && !(programs->interface = interface_entry(tree_own_interface())))
        return false;
    char *here = plan->directory ? NULL : get_current_dir_name();
    bool is_ready = true;
    for (int app = 0, rank = 0; app < plan->app_count; app++)
        for (int end = rank + plan->apps[app].rank_count; rank < end; rank++)
            if (is_ready && launch_has_rank(launch, rank) && !programs->of_app[app].path)
                is_ready = prepare_program(launch, here ? here : plan->directory, app);
    free(here);
    return is_ready && check_descriptor_limit(launch->local_count);
}

/* Runs in the parent's memory, so it may only make system calls. Returns on failure. */
static void become_rank(const struct program *program, char **arguments,
                        const struct surroundings *surroundings, pid_t parent) {
    const cpu_set_t *bound = surroundings->bound;
    struct pipes output = surroundings->output;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent) return;
    if (surroundings->input >= 0 && dup2(surroundings->input, STDIN_FILENO) < 0) return;
    if (dup2(output.out, STDOUT_FILENO) < 0 || dup2(output.err, STDERR_FILENO) < 0) return;
    if (fcntl(surroundings->pmi_socket, F_SETFD, 0)) return;
    if (program->directory && chdir(program->directory)) return;
    if (bound && sched_setaffinity(0, sizeof *bound, bound)) return;
    setrlimit(RLIMIT_NOFILE, &inherited_limit);
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
    execvpe(program->path, arguments, program->environment.entries);
}

/* Returns -1, with errno set, on failure. */
static pid_t start_process(const struct program *program, char **arguments,
                           const struct surroundings *surroundings) {
    static volatile int failure;
    failure = 0;
    pid_t parent = getpid();
    /* NOLINTBEGIN(*vfork,*Vfork): posix_spawn can set no death signal, limit or affinity. */
    pid_t child = vfork();
    if (child == 0) {
        become_rank(program, arguments, surroundings, parent);
        failure = errno;
        _exit(EXIT_CANNOT_RUN);
    }
    /* NOLINTEND(*vfork,*Vfork) */
    if (!failure) return child;
    waitpid(child, NULL, 0);
    errno = failure;
    return -1;
}

pid_t spawn_rank(struct launch *launch, int rank, struct surroundings surroundings) {
    struct programs *programs = launch->programs;
    int app = plan_app_of(&launch->plan, rank);
    char **arguments = launch->plan.apps[app].arguments.entries;
    identity_describe(launch, rank, surroundings.local_rank, surroundings.pmi_socket);
    pid_t child = start_process(&programs->of_app[app], arguments, &surroundings);
    if (child > 0) return child;
    /* The program itself was found earlier. */
    const char *cause = errno == ENOENT ? "its interpreter or loader is missing" : strerror(errno);
    verdict_record(VERDICT_FATAL, EXIT_CANNOT_RUN, "cannot run %s as rank %d: %s", arguments[0],
                   rank, cause);
    return 0;
}

void spawn_warn_if_isolated(const struct launch *launch) {
    for (int app = 0; launch->plan.rank_count > 1 && app < launch->plan.app_count; app++) {
        const struct program *program = &launch->programs->of_app[app];
        if (program->path)
            isolation_warn(program->path, launch->plan.apps[app].arguments, program->is_redirected,
                           launch->plan.rank_count);
    }
}
