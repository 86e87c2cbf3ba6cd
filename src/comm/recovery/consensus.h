/* Reaching one decision among a communicator's members, whichever of them die meanwhile and even if
 * it is revoked.
 *
 * The first living member collects the others' votes, and posts the decision as a failure notice. A
 * rank's death is posted after all its own notices. So whoever reads of the collector's death
 * with no decision before it knows that nobody has seen one, and votes again, to the next member.
 */
#pragma once

#include "core/comm.h"

struct consensus {
    uint64_t value;   /* all the votes, combined with a bitwise AND */
    int deaths;       /* members among this many of the job's first deaths count as failed */
    int acknowledged; /* the fewest failures that any voter had acknowledged */
};

/* With `picks_context`, the value is a new context instead. */
int consensus_reach(struct comm *comm, uint64_t vote, bool picks_context, struct consensus *result);

/* Gets a revocation or decision to every member, this one included. */
struct failure_notice;
void consensus_publish(struct comm *comm, const struct failure_notice *notice);
