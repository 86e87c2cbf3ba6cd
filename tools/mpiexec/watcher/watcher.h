/* Where another launcher has started the job, each host's first rank runs mpiexec as a watcher: an
 * agent that starts no ranks and carries no output, but adopts ranks that are running. The first
 * host's is the root, and the others call it back. job/foreign/watcher.h has the ranks' side.
 *
 * The job does not depend on its watchers. One that fails, or loses the root, just exits. */
#pragma once

#include "base/basics.h"

/* Returns only in the process that the rank has started, once the watcher has been forked. `role`
 * is WATCHER_INVITES, WATCHER_ANSWERS or NULL. */
void watcher_run(const char *role);
