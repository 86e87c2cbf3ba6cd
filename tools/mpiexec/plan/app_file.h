/* The files of -configfile and --app, in which each line has one program and its options. */
#pragma once

#include "mpiexec/plan/plan.h"

/* Splits the lines into words as a shell would, with its quotes, comments and backslashes but no
 * expansions. A NULL follows each line that has any. Returns NULL, or what is wrong. The caller
 * frees that, and the words. */
char *app_file_parse(const char *text, size_t length, struct words *words);
