/* The two halves of an allgather whose result is kept once for each host. Every rank of the
 * intracommunicator calls them, as it does any collective. Both work in place, on a block of
 * `bytes` for each rank. */
#pragma once

#include "core/comm.h"

/* Among the ranks of each host. `blocks` is by seat (hierarchy/placement.h). */
int coll_allgather_on_host(struct comm *comm, void *blocks, int64_t bytes);

/* Among the first ranks of all hosts, each of which brings its host's blocks. `blocks` is by
 * position. Other ranks return at once. */
int coll_allgather_between_hosts(struct comm *comm, void *blocks, int64_t bytes);
