/* Packing, copying and reducing where a buffer may be in GPU memory. Each is complete on return. */
#pragma once

#include "data/gpu/device_type.h"
#include "data/reduction.h"

/* buffer_pack or buffer_unpack, for a buffer with a device datatype. `packed` is host memory. */
void on_gpu_move(enum move_direction direction, const struct buffer *buffer, int64_t position,
                 void *packed, int64_t bytes);

void on_gpu_copy(const struct buffer *to, const struct buffer *from, int64_t bytes);

/* reduction_apply. What no kernel can do passes through the host. */
int on_gpu_apply(const struct reduction *reduction, void *result, const void *left,
                 const void *right, int64_t bytes);

int on_gpu_reduce_local(const struct reduction *reduction, const struct buffer *in,
                        const struct buffer *inout);

/* Memory on a GPU; or on the host, if there is no such GPU or it is full. */
struct workspace {
    char *start; /* NULL if both are full */
    struct gpu_block *block;
};

struct workspace workspace_take(struct gpu *gpu, int64_t bytes);
void workspace_free(struct workspace workspace);
