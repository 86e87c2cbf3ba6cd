/* PMI's keys, and the barrier after which every host has those that were put before it. */
#pragma once

#include "mpiexec/ranks/launch.h"

void barrier_put(struct launch *launch, const char *key, const char *value);

/* NULL if this host has no such key. */
const char *barrier_get(struct launch *launch, const char *key);

void barrier_arrive(struct launch *launch, int rank);

/* Returns whether the message makes sense. */
bool barrier_take(struct launch *launch, const struct message *message);

/* At the root: ends the job if the barrier waits for a rank that has gone. */
void barrier_check(const struct launch *launch);
