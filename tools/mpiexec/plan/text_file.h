/* The files that mpiexec's options name. */
#pragma once

#include "base/basics.h"

/* Returns the contents, which the caller frees, or exits. `kind` is such as "host file". */
char *text_file_read(const char *kind, const char *path, size_t *length);

/* Gives `parse` each line, whatever ends it, until that returns what is wrong. Returns the same
 * with the line's number, or NULL. The caller frees it. */
char *text_parse_lines(const char *text, size_t length, char *(*parse)(char *line, void *subject),
                       void *subject);
