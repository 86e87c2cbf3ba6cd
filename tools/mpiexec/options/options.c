#include "mpiexec/options/options.h"

#include "base/settings.h"
#include "mpiexec/options/cursor.h"
#include "mpiexec/placement/cpus.h"
#include "mpiexec/plan/app_file.h"
#include "mpiexec/plan/text_file.h"
#include "mpiexec/profile/profile.h"

#include <stdio.h>
#include <string.h>

struct options options;

/* The kind with the name nearest to `typed`. */
struct match {
    const struct option_kind *kind;
    const char *name;
    int distance;
};

static struct match find_nearest(const char *typed, int (*measure)(const char *, const char *)) {
    static const struct option_kind *const tables[] = {job_options, placement_options,
                                                       stream_options, foreign_options};
    struct match best = {.distance = INT32_MAX};
    for (size_t i = 0; i < ARRAY_LENGTH(tables); i++)
        for (const struct option_kind *kind = tables[i]; kind->apply && best.distance; kind++)
            for (const char *const *name = kind->names; *name; name++) {
                int distance = measure(typed, *name);
                if (distance < best.distance) best = (struct match){kind, *name, distance};
            }
    return best;
}

static int differs(const char *typed, const char *name) { return strcmp(typed, name) != 0; }

static int count_edits(const char *typed, const char *name) {
    return settings_edit_distance(typed, (int)strlen(typed), name);
}

static _Noreturn void refuse_unknown(const char *option, const char *name) {
    struct match nearest = find_nearest(name, count_edits);
    if (nearest.distance > (int)strlen(name) / 2)
        errx(EXIT_USAGE, "%s is not an option; see mpiexec --help", option);
    errx(EXIT_USAGE, "%s is not an option; did you mean %.*s%s?", option, (int)(name - option),
         option, nearest.name);
}

static void parse_option(struct cursor *cursor) {
    char *word = *cursor->next++;
    int length = (int)strcspn(word, "=");
    snprintf(cursor->option, sizeof cursor->option, "%.*s", length, word);
    cursor->attached = word[length] ? word + length + 1 : NULL;
    const char *name = cursor->option + (word[1] == '-' ? 2 : 1);
    struct match match = find_nearest(name, differs);
    if (match.distance) refuse_unknown(cursor->option, name);
    cursor->implied = match.kind->implied;
    match.kind->apply(cursor);
    if (cursor->attached) errx(EXIT_USAGE, "%s takes no value", cursor->option);
}

/* Takes options and a program, up to a colon or the end. */
static void parse_app(struct cursor *cursor) {
    while (*cursor->next && **cursor->next == '-' && strcmp(*cursor->next, "--") != 0)
        parse_option(cursor);
    if (*cursor->next && !strcmp(*cursor->next, "--")) cursor->next++;
    struct words *arguments = &cursor->app->arguments;
    while (*cursor->next &&
           (arguments->count < cursor->spawned_words || strcmp(*cursor->next, ":") != 0))
        words_add(arguments, *cursor->next++);
}

static void add_app(const struct cursor *cursor) {
    if (!cursor->app->arguments.count) errx(EXIT_USAGE, "no program to run; see mpiexec --help");
    struct plan *plan = &options.plan;
    struct hosts ***hosts = &options.allocation.app_hosts;
    if ((plan->app_count & (plan->app_count - 1)) == 0) {
        size_t capacity = 2 * (size_t)plan->app_count + 1;
        plan->apps = must_exist(reallocarray(plan->apps, capacity, sizeof *plan->apps));
        *hosts = must_exist(reallocarray(*hosts, capacity, sizeof(struct hosts *)));
    }
    (*hosts)[plan->app_count] = cursor->hosts;
    plan->apps[plan->app_count++] = *cursor->app;
}

static struct cursor cursor_at(char **words, struct app *app) {
    return (struct cursor){
        .next = words, .app = app, .hosts = must_allocate(1, sizeof(struct hosts))};
}

static struct app copy_of(const struct app *app) {
    struct app copy = *app;
    copy.variables = (struct words){0};
    for (int i = 0; i < app->variables.count; i++)
        words_add(&copy.variables, app->variables.entries[i]);
    return copy;
}

/* Options with no program, on the command line or on a line of their own, hold for all that follow.
 */
static void take_defaults(const struct cursor *cursor, struct app *defaults) {
    free(defaults->variables.entries);
    *defaults = *cursor->app;
    if (cursor->hosts->count) {
        hosts_free(&options.allocation.hosts);
        options.allocation.hosts = *cursor->hosts;
    }
    free(cursor->hosts);
}

static struct words read_app_file(const char *path) {
    struct words words = {0};
    size_t length;
    char *text = text_file_read("program file", path, &length);
    char *error = app_file_parse(text, length, &words);
    if (error) errx(EXIT_USAGE, "program file %s: %s", path, error);
    for (int i = 0; i < words.count; i++) options_keep(words.entries[i]);
    free(text);
    return words;
}

static void add_apps_of_file(const struct cursor *outer) {
    const char *path = outer->app_file;
    if (outer->app->arguments.count)
        errx(EXIT_USAGE, "the programs are in %s, so \"%s\" has no place on the command line", path,
             *outer->app->arguments.entries);
    struct app defaults = {0};
    take_defaults(outer, &defaults);
    struct words words = read_app_file(path);
    int count_before = options.plan.app_count;
    for (int next = 0; next < words.count;) {
        struct app app = copy_of(&defaults);
        struct cursor cursor = cursor_at(words.entries + next, &app);
        parse_app(&cursor);
        if (cursor.app_file) errx(EXIT_USAGE, "program file %s names another", path);
        if (app.arguments.count)
            add_app(&cursor);
        else
            take_defaults(&cursor, &defaults);
        next = (int)(cursor.next + 1 - words.entries);
    }
    if (options.plan.app_count == count_before)
        errx(EXIT_USAGE, "program file %s names no program", path);
    free(defaults.variables.entries);
    free(words.entries);
}

void options_parse(int argc, char **argv) {
    job_options_begin();
    profile_note_command(argv);
    for (char **words = argv + (argc > 0); words;) {
        struct cursor cursor = cursor_at(words, &(struct app){0});
        parse_app(&cursor);
        if (cursor.app_file)
            add_apps_of_file(&cursor);
        else
            add_app(&cursor);
        words = *cursor.next ? cursor.next + 1 : NULL;
    }
    placement_options_conclude();
    if (options.is_dry_run) cpus_follow_hwloc();
    options.host_of = allocation_assign(&options.allocation, &options.plan);
    if (options.plan.reader >= options.plan.rank_count)
        errx(EXIT_USAGE, "--stdin is %d, but the job's last rank is %d", options.plan.reader,
             options.plan.rank_count - 1);
    job_options_conclude();
    foreign_options_conclude();
}
