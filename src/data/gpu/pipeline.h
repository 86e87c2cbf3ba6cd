/* Pipelined staging between a GPU and the host. The packed form of a buffer passes through two
 * pinned chunks: the GPU works on one while the host works on the other. */
#pragma once

#include "data/gpu/device_type.h"

enum { PIPELINE_CHUNK = 512 * KIB };

struct staging_pipeline {
    struct gpu_block *chunks;
    enum move_direction direction;
    struct buffer buffer;
    int64_t start, bytes, done;
};

/* For `bytes` bytes from position `start` on, which are more than 0. */
void pipeline_open(struct staging_pipeline *pipeline, struct gpu *gpu,
                   enum move_direction direction, const struct buffer *buffer, int64_t start,
                   int64_t bytes);

/* Moves the next bytes to or from host memory. */
void pipeline_move(struct staging_pipeline *pipeline, void *packed, int64_t bytes);

/* Waits for the GPU's part. */
void pipeline_close(struct staging_pipeline *pipeline);
