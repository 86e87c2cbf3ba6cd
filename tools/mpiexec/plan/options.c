#include "mpiexec/plan/options.h"

#include "mpiexec/fail.h"
#include "mpiexec/plan/allocation.h"
#include "mpiexec/profile/profile.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/syscall.h>
#include <unistd.h>

struct options options;
static struct allocation allocation;
static bool is_spawned;

static const char help[] =
    "Usage: mpiexec [option...] program [argument...] [: [option...] program ...]\n"
    "Runs MPI programs as one job.\n"
    "\n"
    "For one program:\n"
    "  -n, -np N           start N ranks (default: one for each slot or usable core)\n"
    "  -env NAME VALUE     set an environment variable\n"
    "  -wdir DIRECTORY     run in this directory\n"
    "  -H, --host LIST     run on these hosts, such as a,b:4 (b has four slots)\n"
    "\n"
    "For the whole job:\n"
    "  --hosts LIST        the hosts of programs that have no --host\n"
    "  -f, --hostfile FILE the same from a file, with lines such as a:4 or a slots=4\n"
    "  -ppn N              give every host N slots\n"
    "  --map-by HOW        slot (fill each host), node (take turns), or ppr:N:node\n"
    "  -genv NAME VALUE    set an environment variable\n"
    "  -x NAME[=VALUE]     the same; ranks inherit nearly all variables anyway\n"
    "  --bind-to WHAT      none, hwthread, core, l3cache, numa, or package (socket)\n"
    "  -l, --tag-output    start each line of output with its rank\n"
    "  --timeout SECONDS   show what the ranks are doing after this long, and end the job\n"
    "  --with-ft           go on when a rank dies; calls that need it return an error\n"
    "  --profile FILE      write where the time went, as a page (.html) or as data (.json)\n"
    "  --shared-heap       put large malloc blocks in shared memory, for faster long messages\n"
    "  --no-redirect       let programs built for another MPI load that one, not Tutti\n"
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
    struct hosts *hosts; /* the app's */
    int spawned_words;
};

static char *take_value(struct cursor *cursor) {
    char *value = cursor->attached ? cursor->attached : *cursor->next++;
    if (!value) errx(EXIT_USAGE, "%s needs a value; see mpiexec --help", cursor->option);
    cursor->attached = NULL;
    return value;
}

static int parse_rank_count(const struct cursor *cursor, const char *value) {
    char *end;
    long count = strtol(value, &end, 10);
    if (*end || count < 1 || count > MOST_RANKS)
        errx(EXIT_USAGE, "%s is \"%s\", but must be a number of ranks from 1 to %d", cursor->option,
             value, MOST_RANKS);
    return (int)count;
}

static void set_rank_count(struct cursor *cursor) {
    cursor->app->rank_count = parse_rank_count(cursor, take_value(cursor));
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
            options.plan.binding = names[i].binding;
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
static void add_variable(struct cursor *cursor, struct words *variables, const char *text) {
    words_add(variables, strchr(text, '=') ? text : must_format("%s=%s", text, take_value(cursor)));
}

static void set_for_app(struct cursor *cursor) {
    add_variable(cursor, &cursor->app->variables, take_variable(cursor));
}

static void set_for_job(struct cursor *cursor) {
    add_variable(cursor, &options.plan.variables, take_variable(cursor));
}

static void export_to_job(struct cursor *cursor) {
    const char *text = take_variable(cursor);
    if (strchr(text, '='))
        add_variable(cursor, &options.plan.variables, text);
    else
        words_add(&options.exported, text);
}

static void add_app_hosts(struct cursor *cursor) {
    allocation_add_list(cursor->hosts, cursor->option, take_value(cursor));
}

static void add_job_hosts(struct cursor *cursor) {
    allocation_add_list(&allocation.hosts, cursor->option, take_value(cursor));
}

static void add_host_file(struct cursor *cursor) {
    allocation_add_file(&allocation.hosts, take_value(cursor));
}

static void set_per_host(struct cursor *cursor) {
    allocation.mapping.per_host = parse_rank_count(cursor, take_value(cursor));
}

static bool is_either(const char *word, const char *one, const char *other) {
    return word && (!strcasecmp(word, one) || !strcasecmp(word, other));
}

static void set_mapping(struct cursor *cursor) {
    const char *value = take_value(cursor);
    char *copy = must_format("%s", value), *rest = copy;
    const char *policy = strsep(&rest, ":");
    allocation.mapping.by_node = is_either(policy, "node", "host");
    bool is_known = allocation.mapping.by_node || is_either(policy, "slot", "seq") ||
                    is_either(policy, "core", "hwthread") || (!*policy && rest);
    if (!strcasecmp(policy, "ppr") && rest) {
        allocation.mapping.per_host = parse_rank_count(cursor, strsep(&rest, ":"));
        is_known = is_either(strsep(&rest, ":"), "node", "host");
    }
    if (!is_known || (rest && strcasecmp(rest, "oversubscribe") != 0))
        errx(EXIT_USAGE,
             "%s is \"%s\", but must be slot, node or ppr:N:node; --bind-to places ranks within a "
             "host",
             cursor->option, value);
    free(copy);
}

/* For MPI_Comm_spawn alone, whose arguments may be colons: the app has this many words. */
static void set_spawned(struct cursor *cursor) {
    cursor->spawned_words = (int)strtol(take_value(cursor), NULL, 10);
    is_spawned = true;
}

static void set_directory(struct cursor *cursor) { cursor->app->directory = take_value(cursor); }
static void set_tag_output(struct cursor *cursor __attribute__((unused))) {
    options.tag_output = true;
}
static void survive_deaths(struct cursor *cursor __attribute__((unused))) {
    options.plan.survives_deaths = true;
}

static void add_profile(struct cursor *cursor) {
    profile_add_file(cursor->option, take_value(cursor));
    options.plan.is_profiled = true;
}

static void share_heap(struct cursor *cursor) {
    add_variable(cursor, &options.plan.variables, "TUTTI_SHARED_HEAP=on");
}

static void stop_redirecting(struct cursor *cursor) {
    add_variable(cursor, &options.plan.variables, "TUTTI_REDIRECT=off");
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
    {add_app_hosts, {"host", "H"}},
    {add_job_hosts, {"hosts", "hostlist"}},
    {add_host_file, {"hostfile", "f", "machinefile"}},
    {set_per_host, {"ppn", "N", "npernode", "perhost"}},
    {set_mapping, {"map-by"}},
    {set_for_job, {"genv"}},
    {export_to_job, {"x"}},
    {set_binding, {"bind-to"}},
    {set_tag_output, {"l", "tag-output", "prepend-rank"}},
    {stop_redirecting, {"no-redirect"}},
    {share_heap, {"shared-heap"}},
    {survive_deaths, {"with-ft", "disable-auto-cleanup"}},
    {set_timeout, {"timeout"}},
    {add_profile, {"profile"}},
    {set_spawned, {"spawned"}},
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
static char **parse_app(char **words, int number) {
    struct app *app = &options.plan.apps[number];
    struct cursor cursor = {.next = words, .app = app, .hosts = &allocation.app_hosts[number]};
    while (*cursor.next && **cursor.next == '-' && strcmp(*cursor.next, "--") != 0)
        parse_option(&cursor);
    words = cursor.next;
    if (*words && !strcmp(*words, "--")) words++;
    while (*words && (app->arguments.count < cursor.spawned_words || strcmp(*words, ":") != 0))
        words_add(&app->arguments, *words++);
    if (!app->arguments.count) errx(EXIT_USAGE, "no program to run; see mpiexec --help");
    return *words ? words + 1 : NULL;
}

/* Test scripts written for other launchers set this. */
static void read_timeout_variable(void) {
    struct cursor cursor = {"MPIEXEC_TIMEOUT", .attached = getenv("MPIEXEC_TIMEOUT")};
    if (cursor.attached && *cursor.attached) set_timeout(&cursor);
}

void options_parse(int argc, char **argv) {
    read_timeout_variable();
    profile_note_command(argv);
    options.plan.apps = must_allocate((size_t)argc + 1, sizeof *options.plan.apps);
    allocation.app_hosts = must_allocate((size_t)argc + 1, sizeof *allocation.app_hosts);
    for (char **rest = argv + (argc > 0); rest;) rest = parse_app(rest, options.plan.app_count++);
    /* The parent's sockets must die with it. */
    if (is_spawned) syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
    /* A job that a spawned rank runs as a command has no parents. */
    if (!is_spawned) unsetenv("TUTTI_PARENT");
    options.host_of = allocation_assign(&allocation, &options.plan);
}
