/* Merges the ranks' output into mpiexec's own, a whole line at a time. */
#pragma once

#include "base/basics.h"

/* Where a rank writes. Both are one descriptor if mpiexec's stdout and stderr are one file. */
struct output_ends {
    int out, err;
};

/* Makes every rank's pipes. After a fork, one process keeps each end. */
void output_open(void);
void output_keep_reading_ends(void);
void output_keep_writing_ends(void);

struct output_ends output_ends_of(int rank);
void output_close_ends_of(int rank);

/* Relays until `ending` becomes readable, and then whatever is left in the pipes. */
void output_relay_until(int ending);

/* Writes a message of mpiexec's own to stderr, on a fresh line. */
void output_say(const char *text, size_t length);

/* The errno with which some output was lost, or 0. */
int output_failure(void);
