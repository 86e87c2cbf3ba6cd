#include "comm/stream/staging.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

struct relay_step {
    struct stream_step step;
    char *to, *from;
    int64_t bytes;
};

static int open_on_heap(struct staging *staging, int64_t bytes) {
    int64_t step_bytes = 2 * divide_up(bytes, RELAY_BYTES) * (int64_t)sizeof(struct relay_step);
    step_bytes = round_up(step_bytes, CACHE_LINE);
    staging->relay_steps = malloc((size_t)(step_bytes + bytes));
    if (!staging->relay_steps) return error_no_memory("a copy of the buffer");
    staging->on_host = buffer_of_bytes((char *)staging->relay_steps + step_bytes, bytes);
    return MPI_SUCCESS;
}

int staging_open(struct staging *staging, struct stream_queue *queue) {
    staging->on_host = staging->given;
    struct gpu *gpu = staging->given.type ? buffer_gpu(&staging->given) : NULL;
    if (!gpu) return MPI_SUCCESS;
    if (gpu != queue->gpu)
        return error_new(MPI_ERR_BUFFER,
                         "the buffer and the stream are of different CUDA contexts");
    int64_t bytes = buffer_bytes(&staging->given);
    staging->pinned =
        block_pick(&queue->staging, BLOCK_PINNED, bytes) ?: block_take(gpu, BLOCK_PINNED, bytes);
    if (!staging->pinned) return open_on_heap(staging, bytes);
    staging->on_host = buffer_of_bytes(staging->pinned->start, bytes);
    return MPI_SUCCESS;
}

static void run_relay_step(struct stream_step *step) {
    const struct relay_step *relay = CONTAINER_OF(step, struct relay_step, step);
    memcpy(relay->to, relay->from, (size_t)relay->bytes);
}

/* The stream stands still during each step, so it and the thread take turns with the block. */
static void add_relayed_move(struct staging *staging, struct stream_queue *queue,
                             enum move_direction direction) {
    bool packs = direction == MOVE_PACK;
    char *block = queue->relay->start;
    int64_t total = buffer_bytes(&staging->given);
    for (int64_t at = 0; at < total; at += RELAY_BYTES) {
        struct relay_step *relay = &staging->relay_steps[at / RELAY_BYTES * 2 + packs];
        char *copy = buffer_start(&staging->on_host) + at;
        int64_t bytes = min64(total - at, RELAY_BYTES);
        *relay = (struct relay_step){.to = packs ? copy : block, packs ? block : copy, bytes};
        if (!packs) queue_add(queue, &relay->step, run_relay_step, STREAM_WAITS);
        device_type_start_move(queue->gpu, queue->stream, direction, &staging->given, at, block,
                               bytes);
        if (packs) queue_add(queue, &relay->step, run_relay_step, STREAM_WAITS);
    }
}

void staging_add_move(struct staging *staging, struct stream_queue *queue,
                      enum move_direction direction) {
    if (staging->pinned)
        device_type_start_move(queue->gpu, queue->stream, direction, &staging->given, 0,
                               staging->pinned->start, buffer_bytes(&staging->given));
    else if (staging->relay_steps)
        add_relayed_move(staging, queue, direction);
}

void staging_close(struct staging *staging, struct stream_queue *queue) {
    if (!staging->pinned) return;
    staging->pinned->next = queue->staging;
    queue->staging = staging->pinned;
}

void staging_free(struct staging *staging) { free(staging->relay_steps); }
