/* One line for all the ranks that finalized with unreceived messages or pending requests. */
#pragma once

#include "mpiexec/ranks/launch.h"

void leftovers_note(const struct launch *launch, int rank, const char *description);

/* Returns whether the message makes sense. */
bool leftovers_take(const struct launch *launch, const struct message *message);

/* At the root, once the job is over. */
void leftovers_announce(void);
