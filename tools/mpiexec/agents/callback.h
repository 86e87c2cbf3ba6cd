/* Agents that call mpiexec over TCP, because the command that starts them gives each no streams of
 * its own. An invitation holds the address and two random words. The agent shows the first, and the
 * root the second, before either says more. */
#pragma once

#include "base/basics.h"

/* mpiexec --be-agent --call-back INVITATION [HOST]: a file, or - for stdin; HOST is Slurm's node
 * by default. */
#define CALLBACK_OPTION "--call-back"

/* At the root. `take` gets each caller's connection, and returns whether it was expected. */
void callback_open(bool (*take)(const char *host, int connection));
const char *callback_invitation(void);

/* The same in a file in the home folder that only this user can read. Returns its path. */
const char *callback_invitation_file(void);

/* Stops listening, and removes the file. */
void callback_close(void);

/* On another host: makes the connection this process's stdin and stdout, or exits. */
void callback_dial(const char *invitation_path, const char *host);

/* Waits until the root has read everything, which closing at once could discard. */
void callback_hang_up(void);
