#include "options.h"

#include "cpus.h"
#include "fail.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MOST_RANKS = 1 << 20 };

struct options options;

static const char help[] =
    "Usage: mpiexec [option...] program [argument...] [: [option...] program ...]\n"
    "Runs MPI programs on this machine as one job.\n"
    "\n"
    "For one program:\n"
    "  -n, -np N           start N ranks (default: one for each usable core)\n"
    "  -env NAME VALUE     set an environment variable\n"
    "  -wdir DIRECTORY     run in this directory\n"
    "\n"
    "For the whole job:\n"
    "  -genv NAME VALUE    set an environment variable\n"
    "  -x NAME[=VALUE]     the same; ranks inherit all other variables anyway\n"
    "  --bind-to WHAT      none, hwthread, core, l3cache, numa, or package (socket)\n"
    "  -l, --tag-output    start each line of output with its rank\n"
    "  --timeout SECONDS   end the job after this long, with exit code 124\n"
    "  --oversubscribe, --allow-run-as-root\n"
    "                      accepted, and never needed\n"
    "  -h, --help          print this\n"
    "  -V, --version       print the version\n"
    "\n"
    "An option may have one dash or two, and its value may follow an equals sign.\n";

/* An option as typed, and the words after it. */
struct cursor {
    char option[64];
    char *attached; /* what followed an equals sign */
    char **next;
    struct app *app;
};

static char *take_value(struct cursor *cursor) {
    char *value = cursor->attached ? cursor->attached : *cursor->next++;
    if (!value) errx(EXIT_USAGE, "%s needs a value; see mpiexec --help", cursor->option);
    cursor->attached = NULL;
    return value;
}

static void set_rank_count(struct cursor *cursor) {
    char *value = take_value(cursor), *end;
    long count = strtol(value, &end, 10);
    if (*end || count < 1 || count > MOST_RANKS)
        errx(EXIT_USAGE, "%s is \"%s\", but must be a number of ranks from 1 to %d", cursor->option,
             value, MOST_RANKS);
    cursor->app->rank_count = (int)count;
}

static void set_timeout(struct cursor *cursor) {
    char *value = take_value(cursor), *end;
    options.timeout = strtod(value, &end);
    if (end == value || *end || !(options.timeout >= 0 && options.timeout < 1e9))
        errx(EXIT_USAGE, "%s is \"%s\", but must be a number of seconds", cursor->option, value);
}

static void set_binding(struct cursor *cursor) {
    static const struct {
        const char *name;
        enum binding binding;
    } names[] = {{"none", BIND_NONE},       {"hwthread", BIND_HWTHREAD}, {"core", BIND_CORE},
                 {"l3cache", BIND_L3CACHE}, {"numa", BIND_NUMA},         {"socket", BIND_PACKAGE},
                 {"package", BIND_PACKAGE}};
    const char *value = take_value(cursor);
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        if (!strcasecmp(value, names[i].name)) {
            options.binding = names[i].binding;
            return;
        }
    errx(EXIT_USAGE,
         "%s is \"%s\", but must be one of: none, hwthread, core, l3cache, numa, socket, package",
         cursor->option, value);
}

static char *take_variable(struct cursor *cursor) {
    char *text = take_value(cursor);
    if (!*text || *text == '=' || *text == '-')
        errx(EXIT_USAGE, "%s needs a variable's name, not \"%s\"", cursor->option, text);
    return text;
}

/* Takes NAME=VALUE, or NAME and VALUE. */
static void add_variable(struct cursor *cursor, struct variables *variables, const char *text) {
    size_t count = (size_t)variables->count + 1;
    variables->entries = must_exist(reallocarray(variables->entries, count, sizeof(char *)));
    variables->entries[variables->count++] = strchr(text, '=')
                                                 ? must_format("%s", text)
                                                 : must_format("%s=%s", text, take_value(cursor));
}

static void set_for_app(struct cursor *cursor) {
    add_variable(cursor, &cursor->app->variables, take_variable(cursor));
}

static void set_for_job(struct cursor *cursor) {
    add_variable(cursor, &options.variables, take_variable(cursor));
}

static void export_to_job(struct cursor *cursor) {
    const char *text = take_variable(cursor);
    if (strchr(text, '=')) add_variable(cursor, &options.variables, text);
}

static void set_directory(struct cursor *cursor) { cursor->app->directory = take_value(cursor); }
static void set_tag_output(struct cursor *cursor __attribute__((unused))) {
    options.tag_output = true;
}
static void ignore(struct cursor *cursor __attribute__((unused))) {}

static void print_help(struct cursor *cursor __attribute__((unused))) {
    fputs(help, stdout);
    exit(EXIT_SUCCESS);
}

static void print_version(struct cursor *cursor __attribute__((unused))) {
    puts("mpiexec (Tutti) " TUTTI_VERSION);
    exit(EXIT_SUCCESS);
}

static const struct {
    void (*apply)(struct cursor *);
    const char *names[5];
} table[] = {
    {set_rank_count, {"n", "np", "c"}},
    {set_for_app, {"env"}},
    {set_directory, {"wdir", "wd"}},
    {set_for_job, {"genv"}},
    {export_to_job, {"x"}},
    {set_binding, {"bind-to"}},
    {set_tag_output, {"l", "tag-output", "prepend-rank"}},
    {set_timeout, {"timeout"}},
    {ignore, {"oversubscribe", "allow-run-as-root", "envall", "genvall"}},
    {print_help, {"h", "help"}},
    {print_version, {"V", "version"}},
};

static void parse_option(struct cursor *cursor) {
    char *word = *cursor->next++;
    int length = (int)strcspn(word, "=");
    snprintf(cursor->option, sizeof cursor->option, "%.*s", length, word);
    cursor->attached = word[length] ? word + length + 1 : NULL;
    const char *name = cursor->option + (word[1] == '-' ? 2 : 1);
    for (size_t i = 0; i < ARRAY_LENGTH(table); i++)
        for (const char *const *known = table[i].names; *known; known++) {
            if (strcmp(name, *known) != 0) continue;
            table[i].apply(cursor);
            if (cursor->attached) errx(EXIT_USAGE, "%s takes no value", cursor->option);
            return;
        }
    errx(EXIT_USAGE, "%s is not an option; see mpiexec --help", cursor->option);
}

/* Returns the words after this app's colon, or NULL if it is the last. */
static char **parse_app(char **words, struct app *app) {
    struct cursor cursor = {.next = words, .app = app};
    while (*cursor.next && **cursor.next == '-' && strcmp(*cursor.next, "--") != 0)
        parse_option(&cursor);
    words = cursor.next;
    if (*words && !strcmp(*words, "--")) words++;
    app->arguments = words;
    while (*words && strcmp(*words, ":") != 0) words++;
    if (words == app->arguments) errx(EXIT_USAGE, "no program to run; see mpiexec --help");
    if (!*words) return NULL;
    *words = NULL;
    return words + 1;
}

/* Test scripts written for other launchers set this. */
static void read_timeout_variable(void) {
    struct cursor cursor = {"MPIEXEC_TIMEOUT", .attached = getenv("MPIEXEC_TIMEOUT")};
    if (cursor.attached && *cursor.attached) set_timeout(&cursor);
}

void options_parse(int argc, char **argv) {
    read_timeout_variable();
    options.apps = must_allocate((size_t)argc + 1, sizeof *options.apps);
    for (char **rest = argv + (argc > 0); rest;)
        rest = parse_app(rest, &options.apps[options.app_count++]);

    for (struct app *app = options.apps; app < options.apps + options.app_count; app++) {
        if (!app->rank_count) app->rank_count = options.app_count > 1 ? 1 : cpus_usable_cores();
        options.rank_count += app->rank_count;
        if (options.rank_count > MOST_RANKS)
            errx(EXIT_USAGE, "a job can have at most %d ranks", MOST_RANKS);
    }
}

int options_app_of(int rank) {
    int app = 0;
    while (rank >= options.apps[app].rank_count) rank -= options.apps[app++].rank_count;
    return app;
}
