/* How a rank sleeps until another has news for it.
 *
 * The usual handshake needs a store-load fence on both sides: the sleeper arms its doorbell and
 * looks for news; the sender publishes news and looks at the doorbell. Senders here skip their
 * fence, so both can miss each other while the news is still in the sender's store buffer. A
 * sleeper therefore first dozes for a millisecond and looks again. Every sleep has a time limit,
 * so even a store slower than that is only a delay.
 *
 * A doorbell is one word, shared by the rank's threads: these flags, and above them a count of
 * rings, so that a thread notices a ring even when another has armed the doorbell again.
 *
 * Sleepers wait on that word as a futex. A futex cannot be waited for together with the network,
 * so one thread of a rank that uses the network sleeps in poll, and is rung through a socket. */
#pragma once

#include "job/memory/node_memory.h"

enum {
    DOORBELL_ARMED = 1,
    DOORBELL_ASLEEP = 2, /* the rank's only thread has dozed and still found nothing */
    DOORBELL_FLAGS = DOORBELL_ARMED | DOORBELL_ASLEEP,
};

/* Counts a ring and clears the flags. Returns whether they were set. */
bool doorbell_disarm(struct node_rank *rank);
COLD void doorbell_wake_sleepers(struct node_rank *rank);
COLD void doorbell_wake(struct node_rank *rank); /* both, if it is armed */

static inline bool doorbell_is_armed(const struct node_rank *rank) {
    return atomic_load_explicit(&rank->doorbell, memory_order_relaxed) & DOORBELL_ARMED;
}

/* Whether any of the host's ranks has armed its doorbell. */
static inline bool doorbells_are_armed(void) {
    return unlikely(atomic_load_explicit(&node_memory->sleeping, memory_order_relaxed));
}

/* Call after publishing something that `rank` may be waiting for. */
static inline void doorbell_ring(struct node_rank *rank) {
    atomic_signal_fence(memory_order_seq_cst); /* the compiler must not look before publishing */
    if (unlikely(doorbell_is_armed(rank))) doorbell_wake(rank);
}

/* Makes this rank's sleeps end on news from a network too. */
struct doorbell_source {
    struct doorbell_source *next;
    int descriptor; /* may be -1 */
    /* Called before each sleep. Returns how many nanoseconds it is safe to sleep. */
    int64_t (*prepare)(struct doorbell_source *source);
};

int doorbell_watch(struct doorbell_source *source);
void doorbell_stop_watching(const struct doorbell_source *source);

/* For a thread that no rank is to wake: returns when a network has news, `own` is readable, or the
 * time is up. Tells whether it was the second. */
bool doorbell_await_sources(int own, int64_t shortest, int64_t longest);

/* Whether a thread that stops waiting must wake the others, so that one watches the network. */
bool doorbell_lacks_watcher(const struct node_rank *self);

/* Returns when `self`'s doorbell no longer reads `value`, the network has news or the time is up.
 */
void doorbell_wait(struct node_rank *self, uint32_t value, int64_t nanoseconds);
