/* Buffered sends. An attached buffer sets how many bytes may wait to be sent, but the copies
 * themselves come from the heap. So space never fragments, and a message has no overhead. */
#pragma once

#include "p2p/p2p.h"

/* These take NULL as `comm` for the process's own buffer. */
int buffered_attach(struct comm *comm, void *address, int64_t size);
int buffered_detach(struct comm *comm, void **address, int64_t *size);
int buffered_flush(struct comm *comm);
int buffered_iflush(struct comm *comm, struct request **request);

/* Needs the lane locked. */
int buffered_send(const struct buffer *data, process_t to, struct envelope envelope,
                  struct comm *comm);
