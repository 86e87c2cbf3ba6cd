/* The host's copy of an enqueued call's GPU buffer, which the stream itself fills and empties.
 *
 * It is a pinned block where one can be had. But none may be allocated while a stream waits for
 * Tutti, so then it is on the heap, and the data passes through the queue's relay block. */
#pragma once

#include "comm/stream/queue.h"
#include "data/gpu/device_type.h"

struct staging {
    struct buffer given, on_host; /* the same, unless the first is in GPU memory */
    struct gpu_block *pinned;
    struct relay_step *relay_steps; /* followed by the copy on the heap */
};

/* For a staging with only `given` set, which may be all zeros. */
int staging_open(struct staging *staging, struct stream_queue *queue);

/* Has the stream move all the data. At most once in each direction. */
void staging_add_move(struct staging *staging, struct stream_queue *queue,
                      enum move_direction direction);

/* The first, once all moves have been added; the second, once the stream has made them. */
void staging_close(struct staging *staging, struct stream_queue *queue);
void staging_free(struct staging *staging);
