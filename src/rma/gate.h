/* Keeping other ranks out of memory that the program has taken back. After a death or revocation a
 * rank frees its window without waiting for the others, who may not have heard yet. So each copy
 * through the kernel passes the target's gate. A window's lane must be locked while inside. */
#pragma once

#include "rma/window.h"

/* If so, the program's own memory must not be mapped into other ranks, as that has no gate. */
static inline bool gate_is_needed(void) { return job.survives_deaths; }

/* Returns whether the gate is open. Leave it either way. */
bool gate_enter(struct window *window, const struct target *target);
void gate_leave(struct window *window);

/* Closes this rank's, and waits for the copies that are under way. */
void gate_close(struct window *window);
