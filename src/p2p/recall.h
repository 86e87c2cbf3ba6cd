/* Cancelling an offer takes an answer, which a process that has ended at rest cannot give. */
#pragma once

#include "p2p/protocol.h"

/* For a send whose RECALL has been pushed: answers it here, should the receiver end first. */
void recall_watch(struct peer *peer, const struct request *send);
