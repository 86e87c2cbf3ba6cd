/* Between hosts and dense buffers, the network moves the data with no copy. The receiver posts its
 * buffer first, and answers with the tag. */
#include "p2p/rendezvous/method.h"
#include "transport/network.h"

static void finish_receive(void *receive) { rendezvous_finish_receive(receive); }
static void finish_send(void *send) { push_finish(send); }

static enum receiving begin_receive(struct peer *peer, struct request *receive,
                                    struct notice *cts) {
    struct zcopy zcopy = {buffer_start(&receive->data), receive->bytes, finish_receive, receive};
    uint64_t tag;
    if (!peer->link.connection || !receive->peer_address || receive->bytes <= CHUNK_BYTES ||
        !buffer_is_dense(&receive->data) || !zcopy_receive(&peer->link, zcopy, &tag))
        return RECEIVING_REFUSED;
    cts->extra[EXTRA_WISH] = WISH_ZCOPY;
    cts->extra[EXTRA_RECEIVE_ID] = tag;
    return RECEIVING_BEGUN;
}

static bool begin_send(struct peer *peer, struct request *send, const struct cell *cts) {
    struct zcopy zcopy = {buffer_start(&send->data), send->bytes, finish_send, send};
    if (cts->extra[EXTRA_WISH] == WISH_ZCOPY)
        job_require(zcopy_send(&peer->link, zcopy, send->peer_id));
    return cts->extra[EXTRA_WISH] == WISH_ZCOPY;
}

const struct rendezvous_method rendezvous_zcopy = {begin_receive, .send = begin_send};
