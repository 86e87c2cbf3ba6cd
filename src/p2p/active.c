#include "p2p/active.h"

#include "p2p/protocol.h"

#include <stdlib.h>

enum { HEADER_OVERFLOW = ACTIVE_HEADER_BYTES - CELL_HEADER_BYTES };

struct delayed {
    struct list link;
    int64_t bytes;
    char header[ACTIVE_HEADER_BYTES], body[];
};

struct link *active_link(struct lane *lane, process_t to) {
    return &peer_of(lane, to)->link;
}

bool active_has_room(struct lane *lane, process_t to) {
    struct peer *peer = peer_of(lane, to);
    return list_is_empty(&peer->delayed) && link_claim(&peer->link);
}

static bool push(struct link *link, const char *header, const struct active_body *body) {
    int64_t bytes = body->bytes + body->tail_bytes;
    struct cell *cell = link_claim(link);
    if (!cell) return false;
    char *to = bytes <= ACTIVE_SHORT_BODY ? cell->payload + HEADER_OVERFLOW
                                          : link_take_chunk(link, cell, bytes);
    if (!to) return false;
    if (body->bytes) payload_write(&link->chooser, to, body->data, body->position, body->bytes);
    if (body->tail_bytes) memcpy(to + body->bytes, body->tail, (size_t)body->tail_bytes);
    memcpy(cell->header, header, CELL_HEADER_BYTES);
    memcpy(cell->payload, header + CELL_HEADER_BYTES, HEADER_OVERFLOW);
    link_publish(link, cell, PACKET_ACTIVE, bytes);
    return true;
}

void active_send(struct lane *lane, process_t to, const void *header,
                 const struct active_body *body) {
    struct peer *peer = peer_of(lane, to);
    if (likely(list_is_empty(&peer->delayed) && push(&peer->link, header, body))) return;
    struct delayed *copy = malloc(sizeof *copy + (size_t)(body->bytes + body->tail_bytes));
    if (!copy) job_fail(error_no_memory("a one-sided operation"));
    copy->bytes = body->bytes + body->tail_bytes;
    memcpy(copy->header, header, ACTIVE_HEADER_BYTES);
    buffer_pack(body->data, body->position, copy->body, body->bytes);
    if (body->tail_bytes) memcpy(copy->body + body->bytes, body->tail, (size_t)body->tail_bytes);
    list_append(&peer->delayed, &copy->link);
    lane_schedule(lane, &peer->delayed_pusher);
}

bool active_push_delayed(struct task *pusher) {
    struct peer *peer = CONTAINER_OF(pusher, struct peer, delayed_pusher);
    uint32_t sent = peer->link.sent;
    LIST_FOR_EACH (link, &peer->delayed) {
        struct delayed *next = CONTAINER_OF(link, struct delayed, link);
        struct buffer data = buffer_of_bytes(next->body, next->bytes);
        if (!push(&peer->link, next->header, &(struct active_body){&data, .bytes = next->bytes})) {
            lane_schedule(peer->lane, pusher);
            break;
        }
        list_remove(link);
        free(next);
    }
    return peer->link.sent != sent;
}

void active_deliver(struct peer *peer, const struct cell *cell) {
    const char *body = cell->bytes <= ACTIVE_SHORT_BODY ? cell->payload + HEADER_OVERFLOW
                                                        : address_add(cell, cell->chunk);
    if (peer->lane->take_active)
        peer->lane->take_active(peer->link.rank, (const char *)cell + offsetof(struct cell, header),
                                body, cell->bytes);
}
