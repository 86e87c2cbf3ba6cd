/* The standby thread answers other hosts' one-sided operations while the program computes.
 *
 * Most providers do atomics in software, inside their target, and those of an adapter are not
 * atomic against the CPU's, which the target's own host uses. So locks and accumulates are messages
 * on every network, and this thread is what makes them passive. */
#pragma once

#include "core/lane.h"

/* For as long as a window of this lane spans hosts. The first switches locks on, so its caller must
 * hold none. */
int standby_add(const struct lane *lane);
void standby_remove(const struct lane *lane);

bool standby_is_running(void);

/* Around the times at which no other thread may communicate. */
void standby_stop(void);
int standby_resume(void);
