#include "coll/selection/table.h"

#include "base/error.h"
#include "base/settings.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int read_text(const char *path, char *text) {
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, TABLE_BYTE_LIMIT + 1, file) : 0;
    int cause = !file || ferror(file) ? errno : 0;
    if (file) fclose(file);
    if (cause)
        return error_new(MPI_ERR_ARG, "%s: cannot read the tuning table: %s", path,
                         strerror(cause));
    if (length > TABLE_BYTE_LIMIT)
        return error_new(MPI_ERR_ARG, "%s: a tuning table may have at most %d KiB", path,
                         TABLE_BYTE_LIMIT / KIB);
    if (memchr(text, 0, length))
        return error_new(MPI_ERR_ARG, "%s: a tuning table must be ASCII or UTF-8 text", path);
    text[length] = 0;
    return MPI_SUCCESS;
}

int table_add_file(struct table *table, const char *path) {
    char *text = malloc(TABLE_BYTE_LIMIT + 1);
    if (!text) return error_no_memory("the tuning table");
    int error = read_text(path, text);
    if (!error) error = table_add_text(table, path, text);
    free(text);
    return error;
}

int table_add_settings(struct table *table) {
    int error = table_add_text(table, "TUTTI_COLLECTIVES", settings.collectives);
    if (!error && *settings.tuning) error = table_add_file(table, settings.tuning);
    return error ? error : table_add_builtin(table);
}

bool table_names(const struct table *table, int algorithm) {
    for (int i = 0; i < table->count; i++)
        if (table->rules[i].algorithm == &algorithms[algorithm]) return true;
    return false;
}

void table_clear(struct table *table) {
    for (int i = 0; i < table->count; i++) free(table->rules[i].text);
    free(table->rules);
    *table = (struct table){0};
}
