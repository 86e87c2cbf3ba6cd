#include "data/conveyor.h"

#include "base/error.h"

#include <string.h>

static char *chunk_at(const struct conveyor *conveyor, int64_t at) {
    return conveyor->chunks->start + at % (2 * CONVEYOR_CHUNK);
}

static void start_chunk(const struct conveyor *conveyor, int64_t at) {
    struct gpu *gpu = conveyor->chunks->gpu;
    if (at < conveyor->bytes)
        twin_start_move(gpu, gpu->stream, conveyor->direction, &conveyor->buffer,
                        conveyor->start + at, chunk_at(conveyor, at),
                        min64(conveyor->bytes - at, CONVEYOR_CHUNK));
}

void conveyor_open(struct conveyor *conveyor, struct gpu *gpu, enum move_direction direction,
                   const struct buffer *buffer, int64_t start, int64_t bytes) {
    struct gpu_block *chunks = block_take_needed(gpu, 2 * CONVEYOR_CHUNK);
    if (!chunks) driver_fail(error_no_memory("pinned staging buffers"));
    *conveyor = (struct conveyor){chunks, direction, *buffer, start, bytes, 0};
    if (direction == MOVE_PACK) start_chunk(conveyor, 0);
}

/* Within one chunk. */
static void take(const struct conveyor *conveyor, char *to, int64_t bytes) {
    if (conveyor->done % CONVEYOR_CHUNK == 0) {
        gpu_finish(conveyor->chunks->gpu);
        start_chunk(conveyor, conveyor->done + CONVEYOR_CHUNK);
    }
    memcpy(to, chunk_at(conveyor, conveyor->done), (size_t)bytes);
}

static void put(const struct conveyor *conveyor, const char *from, int64_t bytes) {
    memcpy(chunk_at(conveyor, conveyor->done), from, (size_t)bytes);
    int64_t end = conveyor->done + bytes, first = conveyor->done - conveyor->done % CONVEYOR_CHUNK;
    if (end % CONVEYOR_CHUNK && end < conveyor->bytes) return;
    if (first) gpu_finish(conveyor->chunks->gpu); /* the other chunk is filled next */
    start_chunk(conveyor, first);
}

void conveyor_move(struct conveyor *conveyor, void *packed, int64_t bytes) {
    for (int64_t at = 0, step; at < bytes; at += step, conveyor->done += step) {
        step = min64(bytes - at, CONVEYOR_CHUNK - conveyor->done % CONVEYOR_CHUNK);
        if (conveyor->direction == MOVE_PACK)
            take(conveyor, (char *)packed + at, step);
        else
            put(conveyor, (char *)packed + at, step);
    }
}

void conveyor_close(struct conveyor *conveyor) {
    if (conveyor->direction == MOVE_UNPACK || conveyor->done < conveyor->bytes)
        gpu_finish(conveyor->chunks->gpu);
    block_give_back(conveyor->chunks);
}
