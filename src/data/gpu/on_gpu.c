#include "data/gpu/on_gpu.h"

#include "base/copy.h"
#include "base/error.h"
#include "data/gpu/pipeline.h"
#include "device/kernels.h"

#include <stdlib.h>

enum { HOST_STEP = 4 * MIB, GPU_STEP = 64 * MIB };

struct workspace workspace_take(struct gpu *gpu, int64_t bytes) {
    struct gpu_block *block = gpu ? block_take(gpu, BLOCK_DEVICE, bytes) : NULL;
    return (struct workspace){block ? block->start : malloc((size_t)bytes), block};
}

void workspace_free(struct workspace workspace) {
    if (workspace.block)
        block_discard(workspace.block);
    else
        free(workspace.start);
}

static bool is_one_run(const struct buffer *buffer) {
    return datatype_original(buffer->type)->dense;
}

void on_gpu_move(enum move_direction direction, const struct buffer *buffer, int64_t position,
                 void *packed, int64_t bytes) {
    struct gpu *gpu = buffer_gpu(buffer);
    char *run = buffer_start(buffer) + position;
    if (!gpu && is_one_run(buffer))
        return copy_bytes(direction == MOVE_PACK ? packed : run,
                          direction == MOVE_PACK ? run : packed, bytes);
    if (!gpu)
        return layout_copy(direction, &buffer->type->periodic, buffer->base, position, packed,
                           bytes);
    struct staging_pipeline pipeline;
    pipeline_open(&pipeline, gpu, direction, buffer, position, bytes);
    pipeline_move(&pipeline, packed, bytes);
    pipeline_close(&pipeline);
}

static void move_within(struct gpu *gpu, enum move_direction direction, const struct buffer *buffer,
                        int64_t position, void *packed, int64_t bytes) {
    device_type_start_move(gpu, gpu->stream, direction, buffer, position, packed, bytes);
    gpu_finish(gpu);
}

/* `gpu` is that of both buffers, or NULL. */
static void copy_in_steps(struct gpu *gpu, const struct buffer *to, const struct buffer *from,
                          int64_t total) {
    int64_t step = min64(total, gpu ? GPU_STEP : HOST_STEP);
    struct workspace room = workspace_take(gpu, step);
    if (!room.start) job_fail(error_no_memory("copying GPU memory"));
    for (int64_t at = 0; at < total; at += step) {
        int64_t bytes = min64(step, total - at);
        if (gpu && room.block) {
            device_type_start_move(gpu, gpu->stream, MOVE_PACK, from, at, room.start, bytes);
            move_within(gpu, MOVE_UNPACK, to, at, room.start, bytes);
        } else {
            on_gpu_move(MOVE_PACK, from, at, room.start, bytes);
            on_gpu_move(MOVE_UNPACK, to, at, room.start, bytes);
        }
    }
    workspace_free(room);
}

/* A kernel reaches only its own context's memory, but a copy reaches any. */
void on_gpu_copy(const struct buffer *to, const struct buffer *from, int64_t bytes) {
    if (bytes == 0 || (to->base == from->base && to->type == from->type)) return;
    struct gpu *target = buffer_gpu(to), *source = buffer_gpu(from);
    if (!target && is_one_run(to))
        on_gpu_move(MOVE_PACK, from, 0, buffer_start(to), bytes);
    else if (!source && is_one_run(from))
        on_gpu_move(MOVE_UNPACK, to, 0, buffer_start(from), bytes);
    else if (target && is_one_run(from) && (target == source || is_one_run(to)))
        move_within(target, MOVE_UNPACK, to, 0, buffer_start(from), bytes);
    else if (source && is_one_run(to) && target == source)
        move_within(source, MOVE_PACK, from, 0, buffer_start(to), bytes);
    else
        copy_in_steps(target == source ? target : NULL, to, from, bytes);
}

_Static_assert((int)GPU_LXOR == OP_LXOR && (int)GPU_OP_COUNT == OP_MINLOC, "the codes agree");

static enum gpu_number number_for(const struct reduction *reduction) {
    static const enum gpu_number numbers[FORMAT_COUNT] = {
        [FORMAT_INT8] = GPU_INT8,           [FORMAT_INT16] = GPU_INT16,
        [FORMAT_INT32] = GPU_INT32,         [FORMAT_INT64] = GPU_INT64,
        [FORMAT_UINT8] = GPU_UINT8,         [FORMAT_UINT16] = GPU_UINT16,
        [FORMAT_UINT32] = GPU_UINT32,       [FORMAT_UINT64] = GPU_UINT64,
        [FORMAT_LOGICAL8] = GPU_UINT8,      [FORMAT_LOGICAL16] = GPU_UINT16,
        [FORMAT_LOGICAL32] = GPU_UINT32,    [FORMAT_LOGICAL64] = GPU_UINT64,
        [FORMAT_FLOAT] = GPU_FLOAT,         [FORMAT_DOUBLE] = GPU_DOUBLE,
        [FORMAT_COMPLEX_FLOAT] = GPU_FLOAT, [FORMAT_COMPLEX_DOUBLE] = GPU_DOUBLE,
        [FORMAT_BYTE] = GPU_UINT8,
    };
    enum op_code op = reduction->op->code;
    if (op > OP_LXOR) return 0;
    enum format format = reduction->type->basic->format;
    return format_is_complex(format) && op != OP_SUM ? 0 : numbers[format];
}

/* Reduces the packed forms of two buffers into a third's. */
static int reduce_on_host(const struct reduction *reduction, const struct buffer *result,
                          const struct buffer *left, const struct buffer *right) {
    int64_t total = buffer_bytes(result);
    int64_t step = min64(total, round_up(HOST_STEP, reduction->unit));
    char *a = malloc((size_t)step), *b = malloc((size_t)step);
    int error = a && b ? MPI_SUCCESS : error_no_memory("reducing GPU memory on the host");
    for (int64_t at = 0; !error && at < total; at += step) {
        int64_t bytes = min64(step, total - at);
        buffer_pack(left, at, a, bytes);
        buffer_pack(right, at, b, bytes);
        error = reduction_apply(reduction, b, a, b, bytes);
        if (!error) buffer_unpack(result, at, b, bytes);
    }
    free(a);
    free(b);
    return error;
}

int on_gpu_apply(const struct reduction *reduction, void *result, const void *left,
                 const void *right, int64_t bytes) {
    enum gpu_number number = number_for(reduction);
    struct gpu *gpu = gpu_of(result);
    if (number && gpu && gpu_of(left) == gpu && gpu_of(right) == gpu &&
        kernel_start_reduce(gpu, (enum gpu_op)reduction->op->code, number, result, left, right,
                            bytes)) {
        gpu_finish(gpu);
        return MPI_SUCCESS;
    }
    struct buffer to = buffer_of_gpu_bytes(result, bytes), a = buffer_of_gpu_bytes(left, bytes),
                  b = buffer_of_gpu_bytes(right, bytes);
    return reduce_on_host(reduction, &to, &a, &b);
}

int on_gpu_reduce_local(const struct reduction *reduction, const struct buffer *in,
                        const struct buffer *inout) {
    int64_t bytes = buffer_bytes(in);
    struct gpu *gpu = number_for(reduction) ? buffer_gpu(inout) : NULL;
    if (!gpu || buffer_gpu(in) != gpu) return reduce_on_host(reduction, inout, in, inout);
    if (is_one_run(in))
        return on_gpu_apply(reduction, buffer_start(inout), buffer_start(in), buffer_start(inout),
                            bytes);
    struct gpu_block *block = block_take(gpu, BLOCK_DEVICE, 2 * bytes);
    if (!block) return reduce_on_host(reduction, inout, in, inout);
    char *left = block->start, *right = left + bytes;
    device_type_start_move(gpu, gpu->stream, MOVE_PACK, in, 0, left, bytes);
    device_type_start_move(gpu, gpu->stream, MOVE_PACK, inout, 0, right, bytes);
    int error = on_gpu_apply(reduction, right, left, right, bytes);
    move_within(gpu, MOVE_UNPACK, inout, 0, right, bytes);
    block_discard(block);
    return error;
}
