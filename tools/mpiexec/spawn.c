#include "spawn.h"

#include "base/error.h"
#include "base/settings.h"
#include "cpus.h"
#include "fail.h"
#include "options.h"
#include "placement.h"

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

static struct rlimit inherited_limit;
static sigset_t inherited_mask;
static int no_input;

/* Every app's environment points at these, which are rewritten for each rank. */
static char job_variable[64], rank_variable[32], size_variable[32];
static char ***environments;

static void environment_set(char **environment, char *entry) {
    size_t name_length = strcspn(entry, "=") + 1;
    while (*environment && strncmp(*environment, entry, name_length) != 0) environment++;
    *environment = entry;
}

static void environment_set_all(char **environment, struct variables variables) {
    for (int i = 0; i < variables.count; i++) environment_set(environment, variables.entries[i]);
}

static void set_rank_variables(const char *job_name, int rank) {
    snprintf(job_variable, sizeof job_variable, "TUTTI_JOB=%s", job_name);
    snprintf(rank_variable, sizeof rank_variable, "TUTTI_RANK=%d", rank);
    snprintf(size_variable, sizeof size_variable, "TUTTI_SIZE=%d", options.rank_count);
}

static char **environment_for(const struct app *app) {
    struct variables own = {(char *[]){job_variable, rank_variable, size_variable}, 3};
    size_t inherited = 0;
    while (environ[inherited]) inherited++;
    int added = options.variables.count + app->variables.count + own.count;
    char **environment = must_allocate(inherited + (size_t)added + 2, sizeof *environment);
    memcpy(environment, environ, inherited * sizeof *environment);
    if (app->directory) environment_set(environment, must_format("PWD=%s", app->directory));
    environment_set_all(environment, options.variables);
    environment_set_all(environment, app->variables);
    environment_set_all(environment, own);
    return environment;
}

/* The absolute path of directory/name if that can be run. `cause` keeps the most telling errno. */
static char *try_program(const char *directory, const char *name, int *cause) {
    char *start = *directory == '/' || *name == '/' ? NULL : get_current_dir_name();
    char *path = *name == '/' ? must_format("%s", name)
                 : start      ? must_format("%s/%s/%s", start, directory, name)
                              : must_format("%s/%s", directory, name);
    free(start);
    struct stat file;
    if (!stat(path, &file)) {
        if (S_ISREG(file.st_mode) && !access(path, X_OK)) return path;
        *cause = S_ISDIR(file.st_mode) ? EISDIR : EACCES;
    }
    free(path);
    return NULL;
}

/* Looks in PATH as a shell does, then in the app's directory, then in mpiexec's. */
static char *find_program(const struct app *app) {
    const char *name = app->arguments[0], *search = getenv("PATH");
    char *path = NULL;
    int cause = ENOENT;
    if (!strchr(name, '/')) {
        char *list = must_format("%s", search ? search : "/usr/bin:/bin"), *rest = list;
        while (rest && !path) path = try_program(strsep(&rest, ":"), name, &cause);
        free(list);
    }
    if (!path && app->directory) path = try_program(app->directory, name, &cause);
    if (!path) path = try_program(".", name, &cause);
    if (!path && cause == ENOENT) errx(EXIT_NOT_FOUND, "cannot run %s: no such program", name);
    if (!path) errx(EXIT_CANNOT_RUN, "cannot run %s: %s", name, strerror(cause));
    return path;
}

static char *find_directory(const char *name) {
    char *inside = must_format("%s/.", name);
    char *path = access(inside, X_OK) ? NULL : realpath(name, NULL);
    if (!path) err(EXIT_USAGE, "cannot run in directory %s", name);
    free(inside);
    return path;
}

static void raise_descriptor_limit(void) {
    must(getrlimit(RLIMIT_NOFILE, &inherited_limit), "read the limit on open files");
    rlim_t most = inherited_limit.rlim_max;
    /* The front holds two pipes for each rank; the agent, two sockets and a claim on a CPU. */
    int64_t needed = 2 * options.rank_count + min64(options.rank_count, CPU_COUNT(cpus_allowed())) +
                     SPARE_DESCRIPTORS;
    if (most < (rlim_t)needed)
        errx(EXIT_FAILURE, "%d ranks need %ld open files, but the hard limit (ulimit -Hn) is %ld",
             options.rank_count, (long)needed, (long)most);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
}

void spawn_prepare(void) {
    set_rank_variables("", 0);
    environments = must_allocate((size_t)options.app_count, sizeof *environments);
    char **own_environment = environ;
    for (int i = 0; i < options.app_count; i++) {
        struct app *app = &options.apps[i];
        if (app->directory) app->directory = find_directory(app->directory);
        environ = environments[i] = environment_for(app);
        int error = settings_load();
        if (error) errx(EXIT_USAGE, "%s", error_message(error));
        app->path = find_program(app);
        environ = own_environment;
    }
    no_input = must(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null");
    sigprocmask(SIG_SETMASK, NULL, &inherited_mask);
    raise_descriptor_limit();
}

/* Runs in the parent's memory, so it may only make system calls. Returns on failure. */
static void become_rank(int rank, struct pipes output, pid_t parent) {
    int app_number = options_app_of(rank);
    const struct app *app = &options.apps[app_number];
    const cpu_set_t *bound = placement_of(rank).bound;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent) return;
    if (rank > 0 && dup2(no_input, STDIN_FILENO) < 0) return;
    if (dup2(output.out, STDOUT_FILENO) < 0 || dup2(output.err, STDERR_FILENO) < 0) return;
    if (app->directory && chdir(app->directory)) return;
    if (bound && sched_setaffinity(0, sizeof *bound, bound)) return;
    setrlimit(RLIMIT_NOFILE, &inherited_limit);
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
    execvpe(app->path, app->arguments, environments[app_number]);
}

pid_t spawn_rank(int rank, const char *job_name, struct pipes output) {
    static volatile int failure;
    failure = 0;
    set_rank_variables(job_name, rank);
    pid_t parent = getpid();
    /* NOLINTBEGIN(*vfork,*Vfork): posix_spawn can set no death signal, limit or affinity. */
    pid_t child = vfork();
    if (child == 0) {
        become_rank(rank, output, parent);
        failure = errno;
        _exit(EXIT_CANNOT_RUN);
    }
    /* NOLINTEND(*vfork,*Vfork) */
    if (!failure) return child;
    waitpid(child, NULL, 0);
    errno = failure;
    return -1;
}
