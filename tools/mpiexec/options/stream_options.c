/* The options for the ranks' input and output. */
#include "mpiexec/options/cursor.h"
#include "mpiexec/stdio/pattern.h"

#include <string.h>

static struct routing *const routing = &options.routing;

static void set_reader(struct cursor *cursor) {
    const char *value = cursor_take_value(cursor);
    char *end;
    long rank = strtol(value, &end, 10);
    if (word_is(value, "none"))
        rank = -1;
    else if (end == value || *end || rank < 0 || rank >= MOST_RANKS)
        cursor_refuse(cursor, value, "a rank, or none");
    options.plan.reader = (int)rank;
}

static const char *take_pattern(struct cursor *cursor) {
    const char *value = cursor_take_value(cursor);
    if (!pattern_is_valid(value))
        cursor_refuse(cursor, value, "a pattern with only %r, %R, %h, %p, %g, %t, %T or %%");
    return value;
}

static void set_prefix(struct cursor *cursor) { routing->prefix = take_pattern(cursor); }
static void set_output_file(struct cursor *cursor) { routing->files[0] = take_pattern(cursor); }
static void set_error_file(struct cursor *cursor) { routing->files[1] = take_pattern(cursor); }

static void write_to(const char *name, const char *output_ending, const char *error_ending) {
    char *quoted = pattern_quote(name);
    routing->files[0] = options_keep(must_format("%s%s", quoted, output_ending));
    routing->files[1] = options_keep(must_format("%s%s", quoted, error_ending));
    routing->copies = true;
    free(quoted);
}

/* Qualifiers follow colons, which a file's name may have too. */
static bool drop_qualifier(char *word, const char *qualifier) {
    char *colon = strrchr(word, ':');
    bool has_it = colon && word_is(colon + 1, qualifier);
    if (has_it) *colon = '\0';
    return has_it;
}

static void set_file_name(struct cursor *cursor) {
    char *name = must_format("%s", cursor_take_value(cursor));
    bool is_only_file = drop_qualifier(name, "nocopy");
    write_to(name, ".%R", ".%R");
    routing->copies = !is_only_file;
    free(name);
}

static void take_directive(const struct cursor *cursor, char *word) {
    bool is_only_file = drop_qualifier(word, "nocopy");
    const char *folder = word_value(word, "dir") ?: word_value(word, "directory");
    if (word_is(word, "tag tag-detailed tag-fullname rank"))
        routing->prefix = "[%r] ";
    else if (word_is(word, "timestamp"))
        routing->has_timestamps = true;
    else if (word_is(word, "merge merge-stderr-to-stdout"))
        routing->joins_errors = true;
    else if (word_value(word, "file"))
        write_to(word_value(word, "file"), ".%R", ".%R");
    else if (folder)
        write_to(folder, "/1/rank.%R/stdout", "/1/rank.%R/stderr");
    else
        cursor_refuse(cursor, word, "tag, timestamp, merge, file=NAME or dir=NAME");
    if (is_only_file) routing->copies = false;
}

static void set_output(struct cursor *cursor) {
    char *list = must_format("%s", cursor_take_value(cursor));
    for (char *rest = list; rest;) take_directive(cursor, strsep(&rest, ","));
    free(list);
}

const struct option_kind stream_options[] = {
    {set_reader, .names = {"stdin"}},
    {set_prefix, .names = {"prepend-pattern"}},
    {set_output_file, .names = {"outfile-pattern", "outfile"}},
    {set_error_file, .names = {"errfile-pattern", "errfile"}},
    {set_file_name, .names = {"output-filename"}},
    {set_output, .names = {"output"}},
    {set_output, {"l", "tag-output", "prepend-rank"}, "tag"},
    {set_output, {"timestamp-output"}, "timestamp"},
    {set_output, {"merge-stderr-to-stdout"}, "merge"},
    {0},
};
