/* A signal that asks the job to end. Each rank gets it once, and then has all the time that it
 * wants.
 *
 * It may have been sent to mpiexec alone, or to every process at once, as by a terminal or a batch
 * system. So an agent may hear of one signal in several ways, in any order. */
#pragma once

#include "base/basics.h"

enum interrupt_source {
    INTERRUPT_DIRECT = 1, /* it was sent to the agent itself */
    INTERRUPT_FRONT = 2,  /* to this host's front process */
    INTERRUPT_ELSEWHERE = 4,
};

/* The front process tells the agent of each such signal with a byte: its number, or this if it is
 * a second one. Only the front counts them, since it hears of each in just one way. */
enum { INTERRUPT_REPEATED = 0 };

void interrupt_take(int signal, enum interrupt_source source);

/* For when this host's ranks have ended. A script may have died of the signal and left behind a
 * program that has not joined. Those get it now; this tells whether any is to be waited for. */
bool interrupt_awaits_orphans(void);

/* Does what is due, and returns when more will be. */
int64_t interrupt_advance(int64_t now);
