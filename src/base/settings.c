#include "base/settings.h"

#include "base/error.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

struct settings settings;

static const char prefix[] = "TUTTI_";

/* A setting is a size, one of `choices` (stored as its position), or `text`. A row with no place
 * for its value is read elsewhere. docs/settings.md describes each. */
static const struct setting {
    const char *name, *preset;
    int64_t *number;
    const char *const *choices;
    const char **text;
} table[] = {
    {"TUTTI_EAGER_LIMIT", "128K", .number = &settings.eager_limit},
    {"TUTTI_UNEXPECTED_LIMIT", "64M", .number = &settings.unexpected_limit},
    {"TUTTI_PROGRESS_THREAD", "off", .number = &settings.progress_thread,
     .choices = (const char *const[]){"off", "on", NULL}},
    {"TUTTI_VECTOR", "best", .number = &settings.vector,
     .choices = (const char *const[]){"portable", "avx2", "avx512", "best", NULL}},
    {"TUTTI_PRETEND_HOSTS", "0", .text = &settings.pretend_hosts},
    {"TUTTI_COLLECTIVES", "", .text = &settings.collectives},
    {"TUTTI_TUNING", "", .text = &settings.tuning},
    {"TUTTI_REDUCE_ORDER", "host", .number = &settings.reduce_by_rank,
     .choices = (const char *const[]){"host", "rank", NULL}},

    /* The compiler wrappers read these. */
    {.name = "TUTTI_CC"},
    {.name = "TUTTI_CXX"},

    /* mpiexec sets these for each rank. */
    {.name = "TUTTI_JOB"},
    {.name = "TUTTI_RANK"},
    {.name = "TUTTI_SIZE"},
};

static const char *skip_spaces(const char *text) {
    while (isspace((unsigned char)*text)) text++;
    return text;
}

/* Whether `text` is `word`, but for case and surrounding spaces. */
static bool is_word(const char *text, const char *word) {
    text = skip_spaces(text);
    return !strncasecmp(text, word, strlen(word)) && !*skip_spaces(text + strlen(word));
}

bool settings_parse_bytes(const char *text, int64_t *bytes) {
    static const char *const units[][3] = {
        {"", "B", "bytes"}, {"K", "KB", "KiB"}, {"M", "MB", "MiB"}, {"G", "GB", "GiB"}};
    char *unit;
    double number = strtod(text, &unit);
    if (unit == text) return false;
    for (size_t power = 0; power < ARRAY_LENGTH(units); power++) {
        for (size_t i = 0; i < ARRAY_LENGTH(*units); i++)
            if (is_word(unit, units[power][i]) && number >= 0 && number < 0x1p62) {
                *bytes = (int64_t)number;
                return true;
            }
        number *= KIB;
    }
    return false;
}

static int parse_choice(const struct setting *setting, const char *value) {
    char allowed[128] = "";
    for (int i = 0; setting->choices[i]; i++) {
        if (is_word(value, setting->choices[i])) {
            *setting->number = i;
            return MPI_SUCCESS;
        }
        size_t used = strlen(allowed);
        snprintf(allowed + used, sizeof allowed - used, "%s%s", i ? ", " : "", setting->choices[i]);
    }
    return error_new(MPI_ERR_ARG, "%s is \"%s\", but must be one of: %s", setting->name, value,
                     allowed);
}

static int parse(const struct setting *setting, const char *value) {
    if (setting->choices) return parse_choice(setting, value);
    if (setting->text) *setting->text = value;
    if (setting->number && !settings_parse_bytes(value, setting->number))
        return error_new(MPI_ERR_ARG, "%s is \"%s\", but must be a size such as 4096, 64K or 2G",
                         setting->name, value);
    return MPI_SUCCESS;
}

int settings_load(void) {
    for (size_t i = 0; i < ARRAY_LENGTH(table); i++) {
        const char *value = getenv(table[i].name);
        int error = parse(&table[i], value && *skip_spaces(value) ? value : table[i].preset);
        if (error) return error;
    }
    return MPI_SUCCESS;
}

/* The fewest insertions, deletions and replacements that turn `typed` into a setting's name. */
static int edit_distance(const char *typed, int typed_length, const char *name) {
    int row[64] = {0}, length = (int)strnlen(name, ARRAY_LENGTH(row) - 1);
    for (int j = 0; j <= length; j++) row[j] = j;
    for (int i = 1; i <= typed_length; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            int replaced = diagonal + (typed[i - 1] != name[j - 1]);
            diagonal = row[j];
            row[j] = (int)min64(replaced, min64(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

static void report_if_unknown(const char *typed, int length) {
    const char *nearest = NULL;
    int least = INT32_MAX;
    for (size_t i = 0; i < ARRAY_LENGTH(table); i++) {
        int distance = edit_distance(typed, length, table[i].name);
        if (distance >= least) continue;
        least = distance;
        nearest = table[i].name;
    }
    if (least == 0) return;
    bool is_close = least <= (length - (int)strlen(prefix) + 1) / 2;
    fprintf(stderr, "tutti: %.*s is not a setting and has no effect%s%s%s\n", length, typed,
            is_close ? "; did you mean " : "", is_close ? nearest : "", is_close ? "?" : "");
}

void settings_report_unknown(void) {
    for (char **entry = environ; entry && *entry; entry++)
        if (!strncasecmp(*entry, prefix, strlen(prefix)))
            report_if_unknown(*entry, (int)strcspn(*entry, "="));
}
