/* The root agent's watch over a job: it finds deadlocks, and says what the ranks are doing when
 * `tutti status` asks, when they have long done nothing but poll, or when the time is up. */
#pragma once

#include "mpiexec/ranks/launch.h"

/* `say` shows a notice while the job goes on. */
void detector_open(struct launch *launch, void (*say)(const char *lines));

/* Takes a host's part of a probe, and returns whether it makes sense. */
bool detector_take(const struct message *message);

/* For a watcher: so many ranks are on hosts that will answer no more, because they have ended, or
 * because their watchers are lost. With any of the second kind, nothing can be proved. */
void detector_excuse(int ended_count, int lost_count);

/* Does what is due, and returns when more will be. */
int64_t detector_advance(int64_t now);
