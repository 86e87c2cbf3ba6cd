/* Cancelling a send. Once its RTS is sent that takes an answer, which a process that has ended at
 * rest cannot give. */
#include "p2p/protocol.h"
#include "transport/network.h"

/* A receiver that matched an RTS has replied before it ended: into its ring, which is read after
 * its end has been seen, or by a packet that this process has confirmed. */
bool cancel_watch_receiver(struct task *watcher) {
    struct peer *peer = CONTAINER_OF(watcher, struct peer, cancel_watcher);
    if (list_is_empty(&peer->cancelling)) return false;
    if (peer->link.connection) connection_await_handling(&peer->link);
    if (process_stage(peer->link.rank) != STAGE_EXITED) {
        lane_schedule(peer->lane, watcher);
        return false;
    }
    /* This finds the ring, if it is new. The reply may also lie deep in the inbox. */
    bool has_more = port_poll_thoroughly(peer->link.port);
    deliver_all_published(peer);
    if (has_more) {
        lane_schedule(peer->lane, watcher);
        return true;
    }
    while (!list_is_empty(&peer->cancelling)) {
        struct request *send = CONTAINER_OF(peer->cancelling.next, struct request, queued.order);
        send->cancelled = !send->error;
        push_finish(send);
    }
    return true;
}

static void cancel(struct request *send) {
    struct peer *peer = peer_of(send->comm->lane, send->peer);
    if (send->stage == SEND_QUEUED) {
        send->cancelled = true;
        push_finish(send);
    } else if (send->stage == SEND_RTS_SENT && list_is_empty(&send->queued.order)) {
        push_notice(peer, (struct notice){.kind = PACKET_CANCEL, .extra[EXTRA_SEND_ID] = send->id});
        list_append(&peer->cancelling, &send->queued.order);
        lane_schedule(peer->lane, &peer->cancel_watcher);
    }
}

int cancel_send(struct request *send) {
    struct lane *lane = send->comm->lane;
    lane_lock(lane);
    if (!request_is_complete(send)) cancel(send);
    lane_unlock(lane);
    return MPI_SUCCESS;
}

void cancel_take_request(struct peer *peer, const struct cell *cell) {
    uint64_t id = cell->extra[EXTRA_SEND_ID];
    struct hash_node *rts = hash_find(&peer->unmatched_rts, id);
    if (!rts) return;
    deliver_discard(CONTAINER_OF(rts, struct message, rts));
    push_notice(peer, (struct notice){.kind = PACKET_CANCELLED, .extra[EXTRA_SEND_ID] = id});
}
