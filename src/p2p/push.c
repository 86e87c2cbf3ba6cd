/* The sender's side of the protocol. What finds no room in a peer's ring waits in its lists. */
#include "base/error.h"
#include "base/event.h"
#include "data/gpu/device_type.h"
#include "job/memory/heap.h"
#include "p2p/rendezvous/method.h"

#include <stdlib.h>

static struct request *first_of(const struct list *list) {
    return CONTAINER_OF(list->next, struct request, queued.order);
}

void push_finish(struct request *send) {
    rendezvous_leave(send);
    send->bytes = 0;
    request_complete(send);
}

/* Sends the next piece of an eager message. */
static bool push_piece(struct link *link, struct request *send, enum packet_kind kind) {
    int64_t bytes = min64(send->bytes - send->position, link_chunk_bytes(link));
    struct cell *cell = link_claim(link);
    void *payload = cell ? link_claim_payload(link, cell, bytes) : NULL;
    if (!payload) return false;
    payload_write(&link->chooser, payload, &send->data, send->position, bytes);
    send->position += bytes;
    cell_set_envelope(cell, send->queued.envelope);
    if (kind == PACKET_FIRST) cell->extra[EXTRA_SIZE] = (uint64_t)send->bytes;
    link_publish(link, cell, kind, bytes);
    return true;
}

static void publish_notice(struct link *link, struct cell *cell, const struct notice *notice,
                           int64_t body_bytes) {
    cell_set_envelope(cell, notice->envelope);
    memcpy(cell->extra, notice->extra, sizeof notice->extra);
    link_publish(link, cell, notice->kind, body_bytes);
    link->traffic->sent -= (uint64_t)body_bytes; /* which counts only data */
}

static bool push_control(struct link *link, const struct notice *notice) {
    struct cell *cell = link_claim(link);
    if (cell) publish_notice(link, cell, notice, 0);
    return cell;
}

/* CMA relies on the rest of the message being in a ring. */
static void show_address(const struct link *link, const struct request *send, struct notice *rts) {
    if (send->is_awaited) rts->extra[EXTRA_PLACE] = PLACE_IS_AWAITED;
    if (!buffer_is_dense(&send->data) || link->is_quiet) return;
    rts->extra[EXTRA_ADDRESS] = (uintptr_t)buffer_start(&send->data);
    if (link->rank < job.size && send->bytes > CHUNK_BYTES)
        rts->extra[EXTRA_PLACE] |= (uint64_t)heap_offset_of(buffer_start(&send->data), send->bytes);
}

static bool push_rts(struct link *link, struct request *send, bool is_eager) {
    if (send->bytes > CHUNK_BYTES) link_leave_inbox(link);
    struct cell *cell = link_claim(link); /* which settles whether the link is quiet */
    if (!cell) return false;
    struct notice rts = {
        .kind = PACKET_RTS, .envelope = send->queued.envelope, .extra = {(uint64_t)send->bytes}};
    const struct exposure *loan = link->connection ? zcopy_offer(link, send) : NULL;
    int64_t key_bytes = loan && loan->key.is_valid ? sizeof loan->key : 0;
    if (key_bytes) {
        void *body = link_take_chunk(link, cell, key_bytes);
        if (!body) return false;
        memcpy(body, &loan->key, sizeof loan->key);
        rts.extra[EXTRA_PLACE] = PLACE_HAS_KEY | (is_eager ? PLACE_IS_EAGER : 0);
    } else if (link->connection) {
        rts.extra[EXTRA_ADDRESS] = loan != NULL;
    } else {
        show_address(link, send, &rts);
    }
    rts.extra[EXTRA_SEND_ID] = request_id_issue(send);
    publish_notice(link, cell, &rts, key_bytes);
    list_remove(&send->queued.order);
    send->stage = SEND_RTS_SENT;
    if (event_is_wanted(EVENT_RENDEZVOUS))
        event_raise((struct event){EVENT_RENDEZVOUS, link->lane, rts.envelope.context,
                                   .values = {group_rank_of(send->comm->peers, send->peer),
                                              rts.envelope.tag, send->bytes}});
    return true;
}

/* Each eager packet from a GPU would be a copy of its own. */
static bool may_go_eagerly(const struct link *link, const struct request *send) {
    if (send->bytes > CHUNK_BYTES && unlikely(buffer_has_device_type(&send->data))) return false;
    return send->mode < SEND_SYNCHRONOUS && send->bytes <= settings.eager_limit &&
           !link_peer_refuses_eager(link);
}

/* Packets are copied twice by us, and twice more by most providers. */
static bool is_better_read(struct link *link, struct request *send) {
    return unlikely(link->connection) && link_network_can(link, NETMOD_GETS_ALONE) &&
           link->rank < job.size && zcopy_offer(link, send);
}

/* Sends one packet of the oldest message that has yet to show its envelope or finish eagerly. */
static bool push_next_send(struct peer *peer) {
    struct request *send = first_of(&peer->sends);
    enum packet_kind kind = PACKET_MORE;
    if (send->stage == SEND_QUEUED) {
        bool is_eager = may_go_eagerly(&peer->link, send);
        if (!is_eager || is_better_read(&peer->link, send))
            return push_rts(&peer->link, send, is_eager);
        kind = send->bytes <= link_chunk_bytes(&peer->link) ? PACKET_WHOLE : PACKET_FIRST;
    }
    if (!push_piece(&peer->link, send, kind)) return false;
    send->stage = SEND_EAGER;
    if (send->position == send->bytes) push_finish(send);
    return true;
}

static void push_notices(struct peer *peer) {
    LIST_FOR_EACH (link, &peer->notices) {
        struct notice *notice = CONTAINER_OF(link, struct notice, link);
        if (!push_control(&peer->link, notice)) return;
        list_remove(link);
        free(notice);
    }
}

bool push_waiting(struct task *pusher) {
    struct peer *peer = CONTAINER_OF(pusher, struct peer, pusher);
    uint32_t sent = peer->link.sent;
    push_notices(peer);
    while (!list_is_empty(&peer->sends) && push_next_send(peer)) continue;
    for (int i = 0; i < STREAM_BURST && !list_is_empty(&peer->streams); i++) {
        struct request *send = first_of(&peer->streams);
        if (!send->method->push(&peer->link, send)) break;
    }
    if (!list_is_empty(&peer->notices) || !list_is_empty(&peer->sends) ||
        !list_is_empty(&peer->streams))
        lane_schedule(peer->lane, pusher);
    return peer->link.sent != sent;
}

void push_send(struct peer *peer, struct request *send) {
    send->stage = SEND_QUEUED;
    send->bytes = buffer_bytes(&send->data);
    send->position = 0;

    list_append(&peer->sends, &send->queued.order);
    push_waiting(&peer->pusher);
}

void push_notice(struct peer *peer, struct notice notice) {
    if (list_is_empty(&peer->notices) && push_control(&peer->link, &notice)) return;
    struct notice *waiting = malloc(sizeof *waiting);
    if (!waiting) job_fail(error_no_memory("a reply to another rank"));
    *waiting = notice;
    list_append(&peer->notices, &waiting->link);
    lane_schedule(peer->lane, &peer->pusher);
}

void push_handle_reply(struct peer *peer, const struct cell *cell) {
    struct request *send = request_with_id(cell->extra[EXTRA_SEND_ID]);
    if (!send) return;
    if (cell->kind == PACKET_CTS) return rendezvous_send(peer, send, cell);
    send->cancelled = cell->kind == PACKET_CANCELLED && !send->error;
    push_finish(send);
}
