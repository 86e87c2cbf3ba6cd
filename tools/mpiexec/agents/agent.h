/* The process that starts and watches a host's ranks. It never waits to write their output, so a
 * slow reader cannot keep it from ending the job. */
#pragma once

#include "base/basics.h"

#include <signal.h>

/* The root runs the job in `options`, and returns its exit code; any other agent serves its parent.
 * `signals`, which the caller has blocked, are those that the front process passes on. When `front`
 * hangs up, the job is killed. */
int agent_run(bool is_root, int front, const sigset_t *signals);

/* The signal by which the agent tells the front process that only output is left. */
enum { AGENT_ENDS_RANKS = SIGURG };

/* The byte by which the front process says that a debugger has attached. It is no signal's number.
 */
enum { FRONT_RELEASES_RANKS = 'r' };

/* The other signals that are passed on mean whatever the program makes of them. */
static inline bool signal_ends_job(int signal) {
    return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
}

static inline bool signal_is_ignored(int signal) {
    struct sigaction action;
    return !sigaction(signal, NULL, &action) && action.sa_handler == SIG_IGN;
}
