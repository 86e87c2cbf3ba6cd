/* Whether the ring's two copies or a single one are faster depends on the CPU, on which caches
 * the two ranks share just now, and on where the program has left its data. So for each sender and
 * size, a receiver begins each round of messages by timing both ways. Two ranks that exchange
 * messages then try the same way together; otherwise one's copy would hold up the other's stream.
 */
#include "base/clock.h"
#include "p2p/rendezvous/method.h"

#include <stdlib.h>

enum { SIZE_CLASSES = 8, KINDS = 4, TRIAL_LENGTH = 3, ROUND_LENGTH = 128, WARM_UP = 6 };

struct way_chooser {
    int64_t last_arrival; /* of a timed message */
    uint32_t messages;
    bool prefers_one_copy;
    /* The trial's lowest, since cold caches, an interrupt or a late sender can only add time. */
    int32_t picoseconds_per_byte[2]; /* [by one copy] */
};

static bool is_mapped(const struct request *receive) {
    return receive->peer_place & ~PLACE_IS_AWAITED;
}

static struct way_chooser *chooser_for(const struct peer *peer, const struct request *receive) {
    int64_t size_class =
        min64(64 - __builtin_clzll((uint64_t)receive->bytes >> 17 | 1), SIZE_CLASSES) - 1;
    int64_t kind = 2 * is_mapped(receive) + !!(receive->peer_place & PLACE_IS_AWAITED);
    return &peer->choosers[size_class * KINDS + kind];
}

/* The kernel must win clearly: it reads the sender's own lines, which that must later take back.
 * Without a mapping, the first messages stream untimed, since they pay for the pool's pages. */
bool chooser_prefers_one_copy(struct peer *peer, struct request *receive) {
    if (!peer->choosers)
        peer->choosers = calloc((size_t)KINDS * SIZE_CLASSES, sizeof *peer->choosers);
    if (!peer->choosers) return false;
    struct way_chooser *chooser = chooser_for(peer, receive);
    int32_t *costs = chooser->picoseconds_per_byte;
    uint32_t place = (chooser->messages++ - WARM_UP) % ROUND_LENGTH;
    if (place >= 2 * TRIAL_LENGTH) {
        /* If the trial's messages are still on their way, or were no use, the last verdict stands.
         */
        if (costs[false] < INT32_MAX && costs[true] < INT32_MAX)
            chooser->prefers_one_copy = is_mapped(receive)
                                            ? costs[true] <= costs[false]
                                            : costs[true] < costs[false] - costs[false] / 5;
        return chooser->prefers_one_copy;
    }
    if (place == 0) costs[false] = costs[true] = INT32_MAX;
    receive->matched_at = clock_nanoseconds();
    return place >= TRIAL_LENGTH;
}

/* A stream that had to queue is timed from the arrival of the one before it, unless it is so short
 * that one burst of this rank's own sends would swamp its time. */
void chooser_note_arrival(struct peer *peer, const struct request *receive) {
    struct way_chooser *chooser = chooser_for(peer, receive);
    bool is_one_copy = receive->method == &rendezvous_single_copy;
    int64_t now = clock_nanoseconds(), began = max64(receive->matched_at, chooser->last_arrival);
    bool has_queued = began > receive->matched_at;
    chooser->last_arrival = now;
    if (!is_one_copy && (has_queued ? receive->bytes <= (int64_t)STREAM_BURST * CHUNK_BYTES
                                    : peer->lane->rendezvous_count > 0))
        return;
    int64_t taken = now - began;
    /* In an exchange, streaming is half done here until the other message has left too. */
    if (!is_one_copy && !has_queued && !list_is_empty(&peer->streams)) {
        const struct request *send = CONTAINER_OF(peer->streams.next, struct request, queued.order);
        taken = 2 * taken * 16 / (16 + 16 * send->position / send->bytes);
    }
    int32_t *cost = &chooser->picoseconds_per_byte[is_one_copy];
    *cost = (int32_t)min64(*cost, taken * 1000 / receive->bytes);
}
