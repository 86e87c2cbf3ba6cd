/* The front process's handling of signals. interrupt.h has the agent's side. */
#pragma once

#include "base/basics.h"

#include <signal.h>

/* Call before the agent is forked. Blocks the signals that are to be passed on, and returns them.
 */
sigset_t front_signals_hold(bool is_root);

void front_signals_pass_on(const sigset_t *signals, pid_t agent, int agent_line);

/* Call before the agent is reaped, when its number is about to be free for reuse. */
void front_signals_forget_agent(void);

/* A shell stops its script on Ctrl-C only if the command died of it. */
void front_signals_die_if_interrupted(void);
