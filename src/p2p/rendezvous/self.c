/* An empty message needs no packets, nor does one from a rank to itself. So the first test of its
 * receive succeeds. */
#include "p2p/rendezvous/method.h"

static enum receiving copy(struct peer *peer, struct request *receive,
                           struct notice *cts __attribute__((unused))) {
    if (!receive->bytes) return RECEIVING_DONE;
    const struct request *send =
        peer->link.rank == job.rank ? request_with_id(receive->peer_id) : NULL;
    if (!send) return RECEIVING_REFUSED;
    buffer_copy(&receive->data, &send->data, receive->bytes);
    return RECEIVING_DONE;
}

const struct rendezvous_method rendezvous_self = {.receive = copy};
