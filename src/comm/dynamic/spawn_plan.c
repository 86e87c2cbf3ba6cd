#include "comm/dynamic/spawn_plan.h"

#include "core/errhandler.h"
#include "core/info.h"
#include "job/process/dynamic_process.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* One of the order's commands. */
struct app {
    const char *command;
    char *const *arguments;
    const struct info *hints;
    int number, maximum;
};

static PRINTF_LIKE(2) void add_word(struct spawn_plan *plan, const char *format, ...) {
    char *word = NULL,
         **words = reallocarray(plan->words, (size_t)plan->word_count + 2, sizeof *words);
    va_list arguments;
    va_start(arguments, format);
    if (!words || vasprintf(&word, format, arguments) < 0) word = NULL;
    va_end(arguments);
    plan->lacks_memory |= !word;
    if (!words) return;
    plan->words = words;
    if (word) words[plan->word_count++] = word;
    words[plan->word_count] = NULL;
}

static bool read_number(const char **text, long *number) {
    char *end;
    *number = strtol(*text, &end, 10);
    bool is_number = end != *text && *number > INT_MIN && *number <= INT_MAX;
    *text = end + strspn(end, " ");
    return is_number;
}

static bool skip(const char **text, char separator) { return **text == separator && ++*text; }

/* Reads triplets such as "2:10:2,7", and finds their largest member up to `limit`, or else -1. */
static bool read_soft(const char *text, int limit, int *largest, bool *allows_none) {
    *largest = -1;
    do {
        long first, last, step = 1;
        if (!read_number(&text, &first)) return false;
        last = first;
        if (skip(&text, ':') && !read_number(&text, &last)) return false;
        if (skip(&text, ':') && !read_number(&text, &step)) return false;
        if (step == 0 || (last - first) * step < 0) return false;
        long low = step > 0 ? first : first + (last - first) / step * step;
        long high = min64(max64(first, last), limit);
        step = labs(step);
        if (high >= low) *largest = (int)max64(*largest, low + (high - low) / step * step);
        *allows_none |= low <= 0 && high >= 0 && low % step == 0;
    } while (skip(&text, ','));
    return !*text;
}

static int count_processes(const struct app *app, int *count, bool *allows_none) {
    const char *soft = info_get(app->hints, "soft");
    *count = app->maximum;
    if (soft && !read_soft(soft, app->maximum, count, allows_none))
        return error_new(MPI_ERR_INFO_VALUE, "soft is \"%.100s\", but must be like 1:8 or 2:10:2,7",
                         soft);
    if (*count >= 0) return MPI_SUCCESS;
    return error_new(MPI_ERR_SPAWN, "soft is \"%.100s\", which allows no number up to maxprocs, %d",
                     soft, app->maximum);
}

/* Makes the path absolute, since the program may start in another folder. */
static bool find_in(const char *folder, int length, const char *command, char *path) {
    char here[PATH_MAX] = "";
    if (*folder != '/' && !getcwd(here, sizeof here)) return false;
    int needed = snprintf(path, PATH_MAX, "%s%s%.*s%s%s", here, *here ? "/" : "", length, folder,
                          length ? "/" : "", command);
    struct stat file;
    return needed < PATH_MAX && !stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK);
}

static bool find_along(const char *folders, const char *command, char *path) {
    for (; folders; folders = strchr(folders, ':') ? strchr(folders, ':') + 1 : NULL)
        if (find_in(folders, (int)strcspn(folders, ":"), command, path)) return true;
    return false;
}

static bool find_program(const struct app *app, char *path) {
    const char *command = app->command, *folder = info_get(app->hints, "wdir");
    if (*command == '/') return find_in("/", 0, command, path);
    return find_along(info_get(app->hints, "path"), command, path) ||
           (folder && find_in(folder, (int)strlen(folder), command, path)) ||
           find_in("", 0, command, path) ||
           (!strchr(command, '/') && find_along(getenv("PATH"), command, path));
}

static const char *hosts_of(const struct app *app) {
    return info_get(app->hints, "host") ?: info_get(app->hints, "hosts");
}

/* What is missing here may yet exist on another host. */
static int locate(const struct app *app, char *path) {
    const char *folder = info_get(app->hints, "wdir");
    bool is_found = find_program(app, path);
    if (!is_found) snprintf(path, PATH_MAX, "%s", app->command);
    if (hosts_of(app) || info_get(app->hints, "hostfile")) return MPI_SUCCESS;
    if (folder && access(folder, X_OK))
        return error_new(MPI_ERR_SPAWN, "cannot enter wdir, %.200s: %s", folder, strerror(errno));
    if (is_found) return MPI_SUCCESS;
    return error_new(MPI_ERR_SPAWN,
                     "there is no executable file %.200s in the folders of path, wdir, "
                     "the current folder or PATH",
                     app->command);
}

/* What the library in a spawned process reads from TUTTI_SPAWNED_APP. */
static int add_traits(struct spawn_plan *plan, const struct app *app) {
    const char *given = info_get(app->hints, "appnum"), *rest = given;
    const char *handler = info_get(app->hints, "mpi_initial_errhandler");
    long number = app->number;
    if (given && (!read_number(&rest, &number) || *rest))
        return error_new(MPI_ERR_INFO_VALUE, "appnum is \"%.100s\", but must be a number", given);
    if (handler && !errhandler_named(handler))
        return error_new(MPI_ERR_INFO_VALUE,
                         "mpi_initial_errhandler is \"%.100s\", which names no "
                         "predefined error handler",
                         handler);
    add_word(plan, "--env=TUTTI_SPAWNED_APP=%ld,%d,%s", number, job.slot_count, handler ?: "");
    const char *kinds = info_get(app->hints, "mpi_memory_alloc_kinds");
    if (kinds) add_word(plan, "--env=TUTTI_MEMORY_KINDS=%s", kinds);
    return MPI_SUCCESS;
}

static void add_places(struct spawn_plan *plan, const struct app *app) {
    const char *folder = info_get(app->hints, "wdir"), *hosts = hosts_of(app);
    const char *file = info_get(app->hints, "hostfile");
    if (folder) add_word(plan, "--wdir=%s", folder);
    if (file) add_word(plan, "--hostfile=%s", file);
    if (hosts || !file) add_word(plan, "--host=%s", hosts ?: "localhost");
    plan->names_hosts |= hosts || file;
}

/* The key has a NAME=value on each line. */
static int add_variables(struct spawn_plan *plan, const struct app *app) {
    const char *line = info_get(app->hints, "env") ?: "";
    while (*(line += strspn(line, " \t\r\n"))) {
        int length = (int)strcspn(line, "\r\n"), name_length = (int)strcspn(line, "=");
        if (!name_length || name_length >= length || *line == '-')
            return error_new(MPI_ERR_INFO_VALUE,
                             "env has \"%.*s\", but must have a NAME=value on each line",
                             (int)min64(length, 100), line);
        add_word(plan, "--env=%.*s", length, line);
        line += length;
    }
    return MPI_SUCCESS;
}

static int add_app(struct spawn_plan *plan, const struct app *app, bool *is_started) {
    char path[PATH_MAX];
    int count, argument_count = 0;
    bool allows_none = false;
    if (!app->command) return error_new(MPI_ERR_ARG, "command %d is NULL", app->number);
    int error = count_processes(app, &count, &allows_none);
    if (error || count == 0) return error;
    error = locate(app, path);
    if (error) return allows_none ? MPI_SUCCESS : error;
    if (plan->tally.started > 0) add_word(plan, ":");
    plan->tally.started += count;
    memset(is_started, true, (size_t)count);
    while (app->arguments && app->arguments[argument_count]) argument_count++;
    add_word(plan, "-n=%d", count);
    add_word(plan, "--spawned=%d", argument_count + 1);
    add_places(plan, app);
    error = add_variables(plan, app) ?: add_traits(plan, app);
    add_word(plan, "--");
    add_word(plan, "%s", path);
    for (int i = 0; i < argument_count; i++) add_word(plan, "%s", app->arguments[i]);
    return error;
}

/* A copy, which no other thread can change meanwhile. */
static int copy_hints(MPI_Info handle, struct info **copy) {
    if (handle == MPI_INFO_NULL) return MPI_SUCCESS;
    tables_lock();
    const struct info *info = handle_lookup((handle_t)handle, HANDLE_INFO);
    int error =
        info ? info_duplicate(info, copy) : handle_refuse("info", (handle_t)handle, HANDLE_INFO);
    tables_unlock();
    return error;
}

static int count_wanted(const struct spawn_order *order, struct spawn_plan *plan) {
    if (order->count < 1)
        return error_new(MPI_ERR_ARG, "count is %d, but must be positive", order->count);
    if (!order->commands || !order->maximums || !order->hints)
        return error_new(MPI_ERR_ARG, "the array of commands, maxprocs or info is NULL");
    int64_t wanted = 0;
    for (int i = 0; i < order->count; i++) {
        if (order->maximums[i] < 0)
            return error_new(MPI_ERR_ARG, "maxprocs is %d, but must not be negative",
                             order->maximums[i]);
        wanted += order->maximums[i];
    }
    if (wanted > DYNAMIC_PROCESS_LIMIT)
        return error_new(MPI_ERR_SPAWN, "a spawn can start at most %d processes",
                         DYNAMIC_PROCESS_LIMIT);
    if (!(plan->is_started = calloc((size_t)wanted + 1, sizeof(bool))))
        return error_no_memory("the list of spawned processes");
    plan->tally.wanted = (int)wanted;
    return MPI_SUCCESS;
}

int spawn_plan_make(const struct spawn_order *order, struct spawn_plan *plan) {
    int error = count_wanted(order, plan);
    if (!error && job_is_foreign())
        error =
            error_new(MPI_ERR_SPAWN, "the launcher of this job cannot spawn processes; start the "
                                     "job with Tutti's mpiexec, or connect to a port instead");
    add_word(plan, "mpiexec");
    add_word(plan, "--bind-to=none"); /* it does not know which cores the parents have */
    for (int i = 0, first = 0; !error && i < order->count; first += order->maximums[i++]) {
        struct info *hints = NULL;
        error = copy_hints(order->hints[i], &hints);
        struct app app = {order->commands[i], order->arguments ? order->arguments[i] : NULL, hints,
                          i, order->maximums[i]};
        if (!error) error = add_app(plan, &app, plan->is_started + first);
        object_release(hints);
    }
    return !error && plan->lacks_memory ? error_no_memory("a command line") : error;
}

void spawn_plan_free(struct spawn_plan *plan) {
    for (int i = 0; i < plan->word_count; i++) free(plan->words[i]);
    free(plan->words);
    free(plan->is_started);
}
