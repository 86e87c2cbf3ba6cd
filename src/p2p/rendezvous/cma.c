/* Finishing a stream whose sender is computing: the receiver has the kernel read the rest. */
#include "transport/cma.h"
#include "base/clock.h"
#include "p2p/rendezvous/method.h"

/* A sender that is inside MPI answers sooner than this, and then streaming is faster. */
enum { PATIENCE = 50 * MICROSECOND };

static bool cma_read_rest(struct link *link, const struct request *receive) {
    const struct buffer *data = &receive->data;
    int64_t at = receive->position;
    payload_expect(data, at, receive->bytes, receive->bytes);
    if (buffer_is_dense(data))
        return cma_read(link, buffer_start(data) + at, receive->peer_address + (uint64_t)at,
                        receive->bytes - at);
    for (char packed[CHUNK_BYTES]; at < receive->bytes; at += CHUNK_BYTES) {
        int64_t bytes = min64(CHUNK_BYTES, receive->bytes - at);
        if (!cma_read(link, packed, receive->peer_address + (uint64_t)at, bytes)) return false;
        buffer_unpack(data, at, packed, bytes);
    }
    return true;
}

/* The sender may come back, stream the rest, finish and reuse its buffer while we read it. Then its
 * last packet was published before any change that we saw, so the ring holds everything needed to
 * overwrite what we copied. If the ring does not complete the receive, the copy was valid. */
static void cma_copy_rest(struct peer *peer, struct request *receive) {
    uint64_t id = receive->id;
    list_remove(&receive->queued.order);
    if (!cma_read_rest(&peer->link, receive)) return;
    atomic_thread_fence(memory_order_acquire); /* look at the ring only after reading the buffer */
    deliver_all_published(peer);
    if (request_with_id(id)) rendezvous_take(peer, receive);
}

static bool has_stalled(struct peer *peer) {
    int64_t now = clock_nanoseconds();
    if (peer->received_when_watched != peer->link.received || !peer->silent_since) {
        peer->received_when_watched = peer->link.received;
        peer->silent_since = now;
    }
    return now - peer->silent_since > PATIENCE;
}

bool cma_if_stalled(struct task *cma_task) {
    struct peer *peer = CONTAINER_OF(cma_task, struct peer, cma_task);
    if (list_is_empty(&peer->cma_readable) || peer->link.is_cma_denied) {
        peer->silent_since = 0;
        return false;
    }
    lane_schedule(peer->lane, cma_task);
    if (!has_stalled(peer)) return false;
    cma_copy_rest(peer, CONTAINER_OF(peer->cma_readable.next, struct request, queued.order));
    return true;
}

void cma_watch(struct peer *peer, struct request *receive) {
    if (!receive->peer_address || receive->peer_place & PLACE_IS_AWAITED ||
        peer->link.is_cma_denied)
        return;
    list_append(&peer->cma_readable, &receive->queued.order);
    lane_schedule(peer->lane, &peer->cma_task);
}
