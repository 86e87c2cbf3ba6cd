/* Active messages: single packets that match no receive, but run a handler where they arrive.
 * Those from one process on one lane arrive in order. Everything here needs the lane locked. */
#pragma once

#include "core/lane.h"
#include "data/buffer.h"

enum {
    ACTIVE_HEADER_BYTES = 32,
    ACTIVE_BODY_LIMIT = CHUNK_BYTES,
    /* The header runs on into the cell's payload, and a short body takes the rest of that. */
    ACTIVE_SHORT_BODY = CELL_HEADER_BYTES + CELL_PAYLOAD_BYTES - ACTIVE_HEADER_BYTES,
};

/* Part of a buffer's packed form, and then some plain bytes. All zero is the empty body. */
struct active_body {
    const struct buffer *data;
    int64_t position, bytes;
    const void *tail;
    int64_t tail_bytes;
};

/* A lane's take_active. It runs inside progress, and may send, but must not wait. */
typedef void active_handler(process_t from, const void *header, const char *body, int64_t bytes);

/* Never waits: what finds no room is copied and goes later, so callers must limit how much they
 * have in flight. */
void active_send(struct lane *lane, process_t to, const void *header,
                 const struct active_body *body);

/* Whether a message with a short body would go at once. */
bool active_has_room(struct lane *lane, process_t to);

/* For cma_copy. */
struct link *active_link(struct lane *lane, process_t to);
