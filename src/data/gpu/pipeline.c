#include "data/gpu/pipeline.h"

#include "base/error.h"

#include <string.h>

static char *chunk_at(const struct staging_pipeline *pipeline, int64_t at) {
    return pipeline->chunks->start + at % (2 * PIPELINE_CHUNK);
}

static void start_chunk(const struct staging_pipeline *pipeline, int64_t at) {
    struct gpu *gpu = pipeline->chunks->gpu;
    if (at < pipeline->bytes)
        device_type_start_move(gpu, gpu->stream, pipeline->direction, &pipeline->buffer,
                               pipeline->start + at, chunk_at(pipeline, at),
                               min64(pipeline->bytes - at, PIPELINE_CHUNK));
}

void pipeline_open(struct staging_pipeline *pipeline, struct gpu *gpu,
                   enum move_direction direction, const struct buffer *buffer, int64_t start,
                   int64_t bytes) {
    struct gpu_block *chunks = block_take_needed(gpu, 2 * PIPELINE_CHUNK);
    if (!chunks) job_fail(error_no_memory("pinned staging buffers"));
    *pipeline = (struct staging_pipeline){chunks, direction, *buffer, start, bytes, 0};
    if (direction == MOVE_PACK) start_chunk(pipeline, 0);
}

/* Within one chunk. */
static void take(const struct staging_pipeline *pipeline, char *to, int64_t bytes) {
    if (pipeline->done % PIPELINE_CHUNK == 0) {
        gpu_finish(pipeline->chunks->gpu);
        start_chunk(pipeline, pipeline->done + PIPELINE_CHUNK);
    }
    memcpy(to, chunk_at(pipeline, pipeline->done), (size_t)bytes);
}

static void put(const struct staging_pipeline *pipeline, const char *from, int64_t bytes) {
    memcpy(chunk_at(pipeline, pipeline->done), from, (size_t)bytes);
    int64_t end = pipeline->done + bytes, first = pipeline->done - pipeline->done % PIPELINE_CHUNK;
    if (end % PIPELINE_CHUNK && end < pipeline->bytes) return;
    if (first) gpu_finish(pipeline->chunks->gpu); /* the other chunk is filled next */
    start_chunk(pipeline, first);
}

void pipeline_move(struct staging_pipeline *pipeline, void *packed, int64_t bytes) {
    for (int64_t at = 0, step; at < bytes; at += step, pipeline->done += step) {
        step = min64(bytes - at, PIPELINE_CHUNK - pipeline->done % PIPELINE_CHUNK);
        if (pipeline->direction == MOVE_PACK)
            take(pipeline, (char *)packed + at, step);
        else
            put(pipeline, (char *)packed + at, step);
    }
}

void pipeline_close(struct staging_pipeline *pipeline) {
    if (pipeline->direction == MOVE_UNPACK || pipeline->done < pipeline->bytes)
        gpu_finish(pipeline->chunks->gpu);
    block_give_back(pipeline->chunks);
}
