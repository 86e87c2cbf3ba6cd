/* Merges the ranks' output into mpiexec's own, a whole line at a time. */
#pragma once

#include "base/basics.h"

/* Relays until `ending` becomes readable, and then whatever is left in the pipes, which come
 * over `pipe_channel`. */
void output_relay(int pipe_channel, int ending);

/* Writes a message of mpiexec's own to stderr, on a fresh line. */
void output_say(const char *text, size_t length);

/* The errno with which some output was lost, or 0. */
int output_failure(void);
