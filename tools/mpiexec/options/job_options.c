/* The options that say what runs, and in what surroundings. */
#include "mpiexec/options/cursor.h"
#include "mpiexec/options/help.h"
#include "mpiexec/profile/profile.h"
#include "mpiexec/profile/trace.h"

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_spawned;
static int universe_size;

static void set_rank_count(struct cursor *cursor) {
    cursor->app->rank_count = cursor_parse_count(cursor, cursor_take_value(cursor), "ranks");
}

static void set_timeout(struct cursor *cursor) {
    const char *value = cursor_take_value(cursor);
    char *end;
    options.timeout = strtod(value, &end);
    if (end == value || *end || !(options.timeout >= 0 && options.timeout < 1e9))
        cursor_refuse(cursor, value, "a number of seconds");
}

/* Test scripts written for other launchers set this. */
void job_options_begin(void) {
    struct cursor cursor = {"MPIEXEC_TIMEOUT", .attached = getenv("MPIEXEC_TIMEOUT")};
    if (cursor.attached && *cursor.attached) set_timeout(&cursor);
}

static const char *take_variable(struct cursor *cursor) {
    const char *text = cursor_take_value(cursor);
    if (!*text || *text == '=' || *text == '-')
        errx(EXIT_USAGE, "%s needs a variable's name, not \"%s\"", cursor->option, text);
    return text;
}

/* Takes NAME=VALUE, or NAME and VALUE. */
static void add_variable(struct cursor *cursor, struct words *variables) {
    const char *text = take_variable(cursor);
    words_add(variables,
              strchr(text, '=') ? text : must_format("%s=%s", text, cursor_take_value(cursor)));
}

static void set_for_app(struct cursor *cursor) { add_variable(cursor, &cursor->app->variables); }
static void set_for_job(struct cursor *cursor) { add_variable(cursor, &options.plan.variables); }

static void export_one(struct cursor *cursor) {
    const char *text = take_variable(cursor);
    words_add(strchr(text, '=') ? &options.plan.variables : &options.exported, text);
}

static void export_list(struct cursor *cursor) {
    char *list = options_keep(must_format("%s", take_variable(cursor)));
    for (char *rest, *name = strtok_r(list, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest))
        words_add(&options.exported, name);
}

static void set_directory(struct cursor *cursor) {
    cursor->app->directory = cursor_take_value(cursor);
}

static void set_search(struct cursor *cursor) { cursor->app->search = cursor_take_value(cursor); }
static void set_app_file(struct cursor *cursor) { cursor->app_file = cursor_take_value(cursor); }

static void set_universe_size(struct cursor *cursor) {
    const char *value = cursor_take_value(cursor);
    universe_size = word_is(value, "system 0")   ? 0
                    : word_is(value, "infinite") ? INT32_MAX
                                                 : cursor_parse_count(cursor, value, "processes");
}

/* For MPI_Comm_spawn alone, whose arguments may be colons: the app has this many words. */
static void set_spawned(struct cursor *cursor) {
    cursor->spawned_words = (int)strtol(cursor_take_value(cursor), NULL, 10);
    is_spawned = true;
}

static void survive_deaths(struct cursor *cursor UNUSED) { options.plan.survives_deaths = true; }

/* Open MPI's option takes a value, which no program is likely to be named. */
static void choose_fault_tolerance(struct cursor *cursor) {
    bool has_value = cursor->attached || word_is(*cursor->next, "ulfm mpi");
    const char *value = has_value ? cursor_take_value(cursor) : "ulfm";
    if (!word_is(value, "ulfm mpi")) cursor_refuse(cursor, value, "ulfm, or have no value");
    survive_deaths(cursor);
}

static void choose_checks(struct cursor *cursor) {
    const char *value = cursor->attached ? cursor_take_value(cursor) : NULL;
    if (value && !word_is(value, "strict"))
        cursor_refuse(cursor, value, "strict, or have no value");
    words_add(&options.plan.variables, value ? "TUTTI_CHECK=strict" : "TUTTI_CHECK=on");
}

static void add_profile(struct cursor *cursor) {
    profile_add_file(cursor->option, cursor_take_value(cursor));
}

static void set_trace(struct cursor *cursor) {
    trace_set_file(cursor->option, cursor_take_value(cursor));
}

static void set_trace_limit(struct cursor *cursor) {
    trace_set_limit(cursor->option, cursor_take_value(cursor));
}

static void print_help(struct cursor *cursor UNUSED) {
    fputs(options_help, stdout);
    exit(EXIT_SUCCESS);
}

static void print_version(struct cursor *cursor UNUSED) {
    puts("mpiexec (Tutti) " TUTTI_VERSION);
    exit(EXIT_SUCCESS);
}

const struct option_kind job_options[] = {
    {set_rank_count, .names = {"n", "np", "c"}},
    {set_for_app, .names = {"env"}},
    {set_directory, .names = {"wdir", "wd"}},
    {set_search, .names = {"path"}},
    {set_app_file, .names = {"configfile", "app"}},
    {set_for_job, .names = {"genv"}},
    {export_one, .names = {"x"}},
    {export_list, .names = {"genvlist", "envlist"}},
    {set_for_job, {"no-redirect"}, "TUTTI_REDIRECT=off"},
    {choose_checks, .names = {"check"}},
    {set_for_job, {"shared-heap"}, "TUTTI_SHARED_HEAP=on"},
    {set_universe_size, .names = {"usize"}},
    {choose_fault_tolerance, .names = {"with-ft"}},
    {survive_deaths, .names = {"disable-auto-cleanup"}},
    {set_timeout, .names = {"timeout"}},
    {add_profile, .names = {"profile"}},
    {set_trace, .names = {"trace"}},
    {set_trace_limit, .names = {"trace-limit"}},
    {set_spawned, .names = {"spawned"}},
    {print_help, .names = {"h", "help"}},
    {print_version, .names = {"V", "version"}},
    {0},
};

void job_options_conclude(void) {
    if (universe_size) options.plan.universe_size = universe_size;
    if (!is_spawned) profile_read_environment(); /* those files are the parents' */
    profile_conclude_options(&options.plan);
    /* The parent's sockets must die with it. */
    if (is_spawned) syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
    /* A job that a spawned rank runs as a command has no parents. */
    if (!is_spawned) unsetenv("TUTTI_PARENT");
}
