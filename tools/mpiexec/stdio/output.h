/* Merges the ranks' output into mpiexec's own, a whole line at a time. */
#pragma once

#include "base/basics.h"

/* Settles whether a rank has one pipe or two. Exits if a file for output cannot be made. */
void output_prepare(void);

/* Relays until `ending` becomes readable, and then whatever is left in the pipes, which come
 * over `pipe_channel`. */
void output_relay(int pipe_channel, int ending);

/* Writes a message of mpiexec's own to stderr, on a fresh line. */
void output_say(const char *text, size_t length);
