/* The sender's side of the protocol. What finds no room in a peer's ring waits in its lists. */
#include "base/error.h"
#include "base/event.h"
#include "p2p/gpu_transfer.h"
#include "p2p/recall.h"
#include "transport/fabric/fabric.h"

#include <stdlib.h>

/* Chunks streamed between looks at incoming packets, so that an exchange flows both ways. */
enum { STREAM_BURST = 4 };

static struct request *first_of(const struct list *list) {
    return CONTAINER_OF(list->next, struct request, queued.order);
}

static void finish(struct request *send) {
    list_remove(&send->queued.order);
    if (unlikely(send->gpu)) gpu_transfer_end(send);
    send->ticket = 0;
    send->bytes = 0;
    request_complete(send);
}

/* Sends the next piece of the message. */
static bool push_piece(struct link *link, struct request *send, enum packet_kind kind) {
    int64_t bytes = min64(send->bytes - send->position, link_chunk_bytes(link));
    struct cell *cell = link_claim(link);
    void *payload = cell ? link_claim_payload(link, cell, bytes) : NULL;
    if (!payload) return false;
    if (kind == PACKET_DATA && unlikely(buffer_has_twin(&send->data)))
        gpu_transfer_move(send, MOVE_PACK, payload, bytes);
    else
        payload_write(&link->chooser, payload, &send->data, send->position, bytes);
    send->position += bytes;
    if (kind == PACKET_DATA)
        cell->header[0] = send->peer_ticket;
    else
        cell_set_envelope(cell, send->queued.envelope);
    if (kind == PACKET_FIRST) cell->extra[EXTRA_SIZE] = (uint64_t)send->bytes;
    link_publish(link, cell, kind, bytes);
    return true;
}

static bool push_control(struct link *link, const struct notice *notice) {
    struct cell *cell = link_claim(link);
    if (!cell) return false;
    cell_set_envelope(cell, notice->envelope);
    memcpy(cell->extra, notice->extra, sizeof notice->extra);
    link_publish(link, cell, notice->kind, 0);
    return true;
}

/* On one host, a blocked sender streams as soon as it can, which is faster than any pull. */
static bool may_show_address(const struct link *link, const struct request *send) {
    if (!buffer_is_dense(&send->data)) return false;
    if (!link->wire) return !send->is_awaited;
    return send->bytes > CHUNK_BYTES && bulk_could_send(buffer_start(&send->data), send->bytes);
}

static bool push_offer(struct link *link, struct request *send) {
    uint64_t address = may_show_address(link, send) ? (uintptr_t)buffer_start(&send->data) : 0;
    struct notice offer = {.kind = PACKET_OFFER,
                           .envelope = send->queued.envelope,
                           .extra = {(uint64_t)send->bytes, ticket_issue(send), address}};
    if (!push_control(link, &offer)) return false;
    list_remove(&send->queued.order);
    send->stage = SEND_OFFERED;
    if (event_is_wanted(EVENT_RENDEZVOUS))
        event_raise((struct event){EVENT_RENDEZVOUS, link->lane, offer.envelope.context,
                                   .values = {group_rank_of(send->comm->peers, send->peer),
                                              offer.envelope.tag, send->bytes}});
    return true;
}

/* Each eager packet from a GPU would be a copy of its own. */
static bool may_go_eagerly(const struct link *link, const struct request *send) {
    if (send->bytes > CHUNK_BYTES && unlikely(buffer_has_twin(&send->data))) return false;
    return send->mode != SEND_SYNCHRONOUS && send->bytes <= settings.eager_limit &&
           !link_peer_refuses_eager(link);
}

/* Sends one packet of the oldest message that has yet to show its envelope or finish eagerly. */
static bool push_next_send(struct peer *peer) {
    struct request *send = first_of(&peer->sends);
    enum packet_kind kind = PACKET_MORE;
    if (send->stage == SEND_QUEUED) {
        if (!may_go_eagerly(&peer->link, send)) return push_offer(&peer->link, send);
        kind = send->bytes <= link_chunk_bytes(&peer->link) ? PACKET_WHOLE : PACKET_FIRST;
    }
    if (!push_piece(&peer->link, send, kind)) return false;
    send->stage = SEND_EAGER;
    if (send->position == send->bytes) finish(send);
    return true;
}

static bool push_share(struct link *link, struct request *send) {
    if (!gpu_transfer_share(link, send)) return false;
    list_remove(&send->queued.order);
    send->stage = SEND_OFFERED;
    return true;
}

static bool push_next_data(struct peer *peer) {
    struct request *send = first_of(&peer->streams);
    if (unlikely(send->stage == SEND_SHARING)) return push_share(&peer->link, send);
    if (!push_piece(&peer->link, send, PACKET_DATA)) return false;
    if (send->position < send->bytes) return true;
    /* The last packet must be visible before the program changes its buffer: see pull.c. */
    atomic_thread_fence(memory_order_release);
    finish(send);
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
    for (int i = 0; i < STREAM_BURST; i++)
        if (list_is_empty(&peer->streams) || !push_next_data(peer)) break;
    if (!list_is_empty(&peer->notices) || !list_is_empty(&peer->sends) ||
        !list_is_empty(&peer->streams))
        lane_schedule(peer->lane, pusher);
    return peer->link.sent != sent;
}

void push_send(struct peer *peer, struct request *send) {
    send->stage = SEND_QUEUED;
    send->bytes = buffer_bytes(&send->data);
    send->position = 0;
    send->gpu = NULL;
    list_append(&peer->sends, &send->queued.order);
    push_waiting(&peer->pusher);
}

void push_notice(struct peer *peer, struct notice notice) {
    if (list_is_empty(&peer->notices) && push_control(&peer->link, &notice)) return;
    struct notice *waiting = malloc(sizeof *waiting);
    if (!waiting) protocol_out_of_memory("a reply to another rank");
    *waiting = notice;
    list_append(&peer->notices, &waiting->link);
    lane_schedule(peer->lane, &peer->pusher);
}

static void finish_bulk(void *send) { finish(send); }

static void send_in_bulk(struct link *link, struct request *send, uint64_t tag) {
    struct bulk bulk = {buffer_start(&send->data), send->bytes, finish_bulk, send};
    int error = bulk_send(link, bulk, tag);
    if (error) job_abort(MPI_ERR_OTHER, error_message(error));
}

void push_handle_reply(struct peer *peer, const struct cell *cell) {
    struct request *send = ticket_request(cell->extra[EXTRA_SEND_TICKET]);
    if (!send) return;
    if (cell->kind == PACKET_TAKEN || cell->kind == PACKET_RECALLED) {
        send->cancelled = cell->kind == PACKET_RECALLED && !send->error;
        finish(send);
        return;
    }
    send->stage = SEND_STREAMING;
    send->bytes = (int64_t)cell->extra[EXTRA_SIZE];
    if (cell->kind == PACKET_ACCEPT_BULK)
        return send_in_bulk(&peer->link, send, cell->extra[EXTRA_TAG]);
    send->peer_ticket = cell->extra[EXTRA_RECEIVE_TICKET];
    if (unlikely(buffer_has_twin(&send->data))) {
        gpu_transfer_end(send); /* the receiver may have failed to map what was shared */
        if (cell->kind == PACKET_ACCEPT_SHARED && gpu_transfer_prepare_share(send))
            send->stage = SEND_SHARING;
    }
    list_append(&peer->streams, &send->queued.order);
    lane_schedule(peer->lane, &peer->pusher);
}

static void cancel(struct request *send) {
    if (send->stage == SEND_QUEUED) {
        send->cancelled = true;
        finish(send);
    } else if (send->stage == SEND_OFFERED) {
        push_notice(peer_of(send->comm->lane, send->peer),
                    (struct notice){.kind = PACKET_RECALL,
                                    .envelope = send->queued.envelope,
                                    .extra[EXTRA_SEND_TICKET] = send->ticket});
        recall_watch(peer_of(send->comm->lane, send->peer), send);
    }
}

int push_cancel(struct request *send) {
    struct lane *lane = send->comm->lane;
    lane_lock(lane);
    if (!request_is_complete(send)) cancel(send);
    lane_unlock(lane);
    return MPI_SUCCESS;
}
