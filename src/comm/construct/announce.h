/* Giving a new communicator its context where no collective on the parent can: because only some
 * members take part, or because it must reach both groups of an intercommunicator without waiting.
 */
#pragma once

#include "base/error.h"
#include "core/request.h"

/* The first member of `comm` picks the context, which spreads on the parent's CHANNEL_SETUP. `comm`
 * is ready once the request completes, and that is only after all its members have called this. */
int announce_start(struct comm *parent, int tag, struct comm *comm, struct request **request);

/* The same, and waits. */
int announce(struct comm *parent, int tag, struct comm *comm);
