/* A quicker way through the commonest calls, where the data has no gaps and fits beside the flags.
 * It posts just what flat_advance would (see slots_fit_inline), so each member decides for itself.
 */
#pragma once

#include "coll/node/slots.h"

/* For a whole call of so many coll_bytes. */
static ALWAYS_INLINE bool short_can_run(const struct team *team, const struct coll_call *call,
                                        int64_t bytes) {
    switch (call->kind) {
    case COLL_BARRIER: return true;
    case COLL_BCAST: return slots_fit_inline(bytes) && buffer_is_dense(&call->receive.first);
    case COLL_ALLTOALL: bytes *= team->size; break;
    case COLL_ALLREDUCE:
    case COLL_SCAN:
    case COLL_ALLGATHER: break;
    default: return false;
    }
    return slots_fit_inline(bytes) && buffer_is_dense(&call->send.first) &&
           buffer_is_dense(&call->receive.first);
}

/* As flat_advance. */
bool short_advance(struct team *team, struct team_run *run);
