/* MPICH's stream extension. A stream is a series of calls that never overlap, such as one thread's,
 * and may stand for a CUDA stream. A stream communicator has a lane to itself. */
#pragma once

#include "comm/stream/queue.h"
#include "core/comm.h"
#include "core/info.h"

struct stream {
    struct object object;
    struct stream_queue *queue; /* NULL unless it stands for a CUDA stream */
};

int stream_create(const struct info *hints, struct stream **stream);

/* `stream` may be NULL. */
int stream_create_comm(struct comm *parent, struct stream *stream, struct comm **comm);

/* Borrowed; NULL if it has none. */
struct stream *stream_of(const struct comm *comm);

int stream_get(const struct comm *comm, int index, struct stream **stream);

/* Sets a key to the hexadecimal digits of some bytes. */
int info_set_hex(struct info *info, const char *key, const void *value, int bytes);
