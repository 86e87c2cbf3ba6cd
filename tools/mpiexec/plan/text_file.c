#include "mpiexec/plan/text_file.h"

#include "mpiexec/fail.h"

#include <stdio.h>
#include <string.h>

enum { MOST_BYTES = 64 * MIB };

char *text_file_read(const char *kind, const char *path, size_t *length) {
    FILE *file = fopen(path, "re");
    char *text = must_exist(malloc(MOST_BYTES + 1));
    *length = file ? fread(text, 1, MOST_BYTES + 1, file) : 0;
    if (!file || ferror(file)) err(EXIT_USAGE, "cannot read %s %s", kind, path);
    fclose(file);
    if (*length > MOST_BYTES)
        errx(EXIT_USAGE, "%s %s is larger than %d MiB", kind, path, MOST_BYTES / MIB);
    return text;
}

char *text_parse_lines(const char *text, size_t length, char *(*parse)(char *line, void *subject),
                       void *subject) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (memchr(text, '\0', length)) return must_format("it is not plain text (ASCII or UTF-8)");
    char *copy = must_exist(strndup(text, length)), *line = copy, *error = NULL;
    for (int number = 1; *line && !error; number++) {
        if (!strncmp(line, byte_order_mark, 3)) line += 3;
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        char *cause = parse(line, subject);
        if (cause) error = must_format("line %d: %s", number, cause);
        free(cause);
        line = next;
    }
    free(copy);
    return error;
}
