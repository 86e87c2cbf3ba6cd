/* The receiver's side of the protocol: matching what arrives, and keeping what comes early. */
#include "base/error.h"
#include "base/event.h"
#include "p2p/protocol.h"

#include <inttypes.h>
#include <stdlib.h>

/* Counts eager data that waits for a receive. Senders hear when it passes the limit. */
static void account(struct lane *lane, int64_t bytes) {
    bool was_full = lane->unexpected_bytes > settings.unexpected_limit;
    lane->unexpected_bytes += bytes;
    assert(lane->unexpected_bytes >= 0);
    if (was_full == (lane->unexpected_bytes > settings.unexpected_limit)) return;
    atomic_store_explicit(&lane->port.self->refuses_eager[lane->port.lane], !was_full,
                          memory_order_relaxed);
    if (!was_full && event_is_wanted(EVENT_UNEXPECTED_LIMIT))
        event_raise((struct event){EVENT_UNEXPECTED_LIMIT, lane->port.lane,
                                   .values = {lane->unexpected_bytes}});
}

static struct message *keep_message(struct peer *peer, const struct cell *cell, int64_t size,
                                    int64_t data_bytes) {
    struct message *message = malloc(sizeof *message + (size_t)data_bytes);
    if (!message) job_fail(error_no_memory("an unexpected message (see TUTTI_UNEXPECTED_LIMIT)"));
    message->queued.envelope = cell_envelope(cell);
    message->peer = peer;
    message->size = size;
    message->rts.key = 0;
    message->arrived = 0;
    unexpected_append(&peer->lane->unexpected, &message->queued);
    const struct envelope *sent = &message->queued.envelope;
    if (event_is_wanted(EVENT_UNEXPECTED_MESSAGE))
        event_raise((struct event){EVENT_UNEXPECTED_MESSAGE, peer->link.lane, sent->context,
                                   .values = {sent->source, sent->tag, size}});
    return message;
}

static void fill_message(struct peer *peer, struct message *message, const struct cell *cell) {
    copy_bytes(message->data + message->arrived, link_payload(cell), cell->bytes);
    message->arrived += cell->bytes;
    peer->filling_message = message->arrived < message->size ? message : NULL;
}

/* Until the receive completes, `bytes` is the sender's size, which may not fit. */
static inline void bind(struct request *receive, const struct peer *peer, struct envelope envelope,
                        int64_t size) {
    receive->stage = RECEIVE_MATCHED;
    receive->peer = peer->link.rank;
    receive->source = envelope.source;
    receive->tag = envelope.tag;
    receive->bytes = size;
    receive->position = 0;
}

static COLD void truncate_receive(struct request *receive) {
    int64_t room = buffer_bytes(&receive->data);
    receive->error = error_new(MPI_ERR_TRUNCATE,
                               "the message from source %d with tag %d has %" PRId64
                               " bytes, but the receive buffer holds %" PRId64 " bytes",
                               receive->source, receive->tag, receive->bytes, room);
    receive->untruncated_bytes = receive->bytes;
    receive->bytes = room;
}

/* Takes the next bytes of an eager message, and returns whether those were its last. */
static inline bool fill_receive(struct request *receive, const void *data, int64_t bytes) {
    int64_t room = buffer_bytes(&receive->data) - receive->position;
    if (likely(room > 0)) payload_read(&receive->data, receive->position, data, min64(bytes, room));
    receive->position += bytes;
    if (receive->position < receive->bytes) return false;
    if (unlikely(bytes > room)) truncate_receive(receive);
    request_complete(receive);
    return true;
}

static void answer_rts(struct peer *peer, struct request *receive, struct rts rts) {
    if (receive->bytes > buffer_bytes(&receive->data)) truncate_receive(receive);
    rendezvous_receive(peer, receive, rts);
}

/* `message` is no longer in the queue. */
void deliver_message(struct message *message, struct request *receive) {
    struct peer *peer = message->peer;
    bind(receive, peer, message->queued.envelope, message->size);
    if (message->rts.key) {
        hash_remove(&peer->unmatched_rts, &message->rts);
        answer_rts(peer, receive,
                   (struct rts){message->rts.key, message->address, message->place, message->data});
    } else if (unlikely(message->arrived == ARRIVING_BY_READ)) {
        message->taker = receive;
        return;
    } else {
        if (!fill_receive(receive, message->data, message->arrived)) {
            peer->filling_message = NULL;
            peer->filling_receive = receive;
        }
        account(peer->lane, -(message->size + (int64_t)sizeof *message));
    }
    free(message);
}

void deliver_discard(struct message *message) {
    struct lane *lane = message->peer->lane;
    unexpected_remove(&lane->unexpected, &message->queued);
    if (message->rts.key)
        hash_remove(&message->peer->unmatched_rts, &message->rts);
    else
        account(lane, -(message->size + (int64_t)sizeof *message));
    free(message);
}

void deliver_discard_unexpected(struct peer *peer) {
    LIST_FOR_EACH (link, &peer->lane->unexpected.order) {
        struct message *message = CONTAINER_OF(link, struct message, queued.order);
        if (message->peer == peer) deliver_discard(message);
    }
}

static inline struct request *match(struct peer *peer, const struct cell *cell, int64_t size) {
    struct posted_receive *posted = posted_find(&peer->lane->posted, cell_envelope(cell));
    if (!posted) return NULL;
    posted_remove(&peer->lane->posted, posted);
    struct request *receive = CONTAINER_OF(posted, struct request, queued);
    bind(receive, peer, cell_envelope(cell), size);
    return receive;
}

/* The packet handlers return whether they completed a receive. */

static inline bool handle_eager(struct peer *peer, const struct cell *cell, int64_t size) {
    struct request *receive = match(peer, cell, size);
    if (likely(receive)) {
        if (fill_receive(receive, link_payload(cell), cell->bytes)) return true;
        peer->filling_receive = receive;
        return false;
    }
    fill_message(peer, keep_message(peer, cell, size, size), cell);
    account(peer->lane, size + (int64_t)sizeof(struct message));
    return false;
}

static bool handle_more(struct peer *peer, const struct cell *cell) {
    if (peer->filling_message) {
        fill_message(peer, peer->filling_message, cell);
        return false;
    }
    if (!fill_receive(peer->filling_receive, link_payload(cell), cell->bytes)) return false;
    peer->filling_receive = NULL;
    return true;
}

static void handle_rts(struct peer *peer, const struct cell *cell) {
    int64_t size = (int64_t)cell->extra[EXTRA_SIZE];
    struct rts rts = {cell->extra[EXTRA_SEND_ID], cell->extra[EXTRA_ADDRESS],
                      cell->extra[EXTRA_PLACE], link_payload(cell)};
    struct request *receive = match(peer, cell, size);
    if (receive) return answer_rts(peer, receive, rts);
    bool is_eager =
        rts.place & PLACE_IS_EAGER && peer->lane->unexpected_bytes <= settings.unexpected_limit;
    struct message *message = keep_message(peer, cell, size, is_eager ? size : cell->bytes);
    if (is_eager && zcopy_read_ahead(message, rts.send_id, rts.body))
        return account(peer->lane, size + (int64_t)sizeof *message);
    message->rts.key = rts.send_id;
    message->address = rts.address;
    message->place = rts.place;
    memcpy(message->data, rts.body, cell->bytes);
    hash_insert(&peer->unmatched_rts, &message->rts);
}

static NOINLINE bool handle_other(struct peer *peer, const struct cell *cell) {
    switch (cell->kind) {
    case PACKET_FIRST: return handle_eager(peer, cell, (int64_t)cell->extra[EXTRA_SIZE]);
    case PACKET_MORE: return handle_more(peer, cell);
    case PACKET_DATA:
    case PACKET_SHARED: return rendezvous_take_data(peer, cell);
    case PACKET_WRITTEN: return single_copy_take_written(peer, cell);
    case PACKET_RTS: handle_rts(peer, cell); break;
    case PACKET_CANCEL: cancel_take_request(peer, cell); break;

    case PACKET_ACTIVE: active_deliver(peer, cell); break;
    case PACKET_FAILURE_NOTICE: interrupt_take_failure_notice(cell); break;
    default: push_handle_reply(peer, cell); break;
    }
    return false;
}

/* At most one ring's worth, so that a fast sender cannot keep us here. */
static ALWAYS_INLINE void deliver(struct peer *peer, bool may_stop_early) {
    const struct cell *cell;
    for (int i = 0; i < RING_CELLS && (cell = link_peek(&peer->link)); i++) {
        if (i > 0) link_prefetch_burst(&peer->link);
        bool completed = likely(cell->kind == PACKET_WHOLE) ? handle_eager(peer, cell, cell->bytes)
                                                            : handle_other(peer, cell);
        link_consume(&peer->link);
        /* The program may be about to post the next receive, which would save a copy. */
        if (may_stop_early && completed && posted_is_empty(&peer->lane->posted)) return;
    }
}

void deliver_cells(struct link *link) { deliver(CONTAINER_OF(link, struct peer, link), true); }
void deliver_all_published(struct peer *peer) { deliver(peer, false); }
