/* Point-to-point messages. */
#pragma once

#include "core/match.h"
#include "core/request.h"
#include "data/buffer.h"

/* For the library's own messages, on any channel of `comm`. `envelope.source` is whatever both
 * sides agree to call the sender; `to` and `from` (which may be PROCESS_UNKNOWN) are processes.
 * The request may be complete on return. It retains the datatype. The caller frees it. */
int p2p_post_send(const struct buffer *data, process_t to, struct envelope envelope,
                  struct comm *comm, struct request **request);
int p2p_post_receive(const struct buffer *data, process_t from, struct envelope envelope,
                     struct comm *comm, struct request **request);
