/* Acting on notices, as part of progress.
 *
 * Starting an operation never checks for failures. Once there has been one, progress instead goes
 * through the active requests now and then, and interrupts those that can no longer succeed. */
#pragma once

#include "core/lane.h"
#include "job/diagnosis/failure_broadcast.h"

static inline bool notices_need_attention(void) {
    return unlikely(atomic_load_explicit(&lanes->port.self->further_lanes, memory_order_relaxed) &
                    LANES_HAVE_NOTICES);
}

/* The caller holds no lane. Returns whether any wait may have ended. */
bool notices_attend(bool thoroughly);

/* A revocation or decision, from the log or from a packet. */
void notices_take(const struct failure_notice *notice);

/* An agreement that this process waits to see decided. */
struct decision {
    struct list link;
    struct failure_notice notice;
    int deaths; /* how many of the job's came before it */
    _Atomic bool is_made;
};

/* Call before voting, since a decision that is not expected is passed over. */
void notices_expect(struct decision *decision, uint64_t context);
void notices_stop_expecting(struct decision *decision);
