/* The process that starts and watches a host's ranks. It never writes their output, so a slow
 * reader cannot keep it from ending the job. */
#pragma once

#include "base/basics.h"

#include <signal.h>

/* Runs the job in `options`, and returns its exit code. `signals`, which the caller has blocked,
 * are those that the front process passes on. When `front` hangs up, the job is killed. */
int agent_run(int front, int pipe_channel, const sigset_t *signals);

/* The other signals that are passed on mean whatever the program makes of them. */
static inline bool signal_ends_job(int signal) { return signal != SIGUSR1 && signal != SIGUSR2; }
