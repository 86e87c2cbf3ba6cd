/* Going on after a process has failed: the calls of User-Level Failure Mitigation. */
#pragma once

#include "core/comm.h"

void recovery_revoke(struct comm *comm);
bool recovery_is_revoked(struct comm *comm);

/* Gives NULL if an intercommunicator's whole remote group has died. */
int recovery_shrink(struct comm *parent, struct comm **comm);

/* Sets the flag even when it reports a failure. */
int recovery_agree(struct comm *comm, int *flag);

/* Every process lists the failed members in the same order, that of their deaths. Acknowledging
 * covers the first few, and returns how many are covered by now. */
int recovery_list_failed(struct comm *comm, struct group **group);
int recovery_list_acknowledged(struct comm *comm, struct group **group);
int recovery_acknowledge(struct comm *comm, int count);

/* The private communicator of a window or a file. Where deaths are survived, it is revoked together
 * with its parent, as the program has no other way to end a wait there. */
int recovery_clone_private(struct comm *parent, struct comm **comm);
