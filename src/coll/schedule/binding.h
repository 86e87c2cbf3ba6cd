/* Where one of a schedule's buffers is in memory, for one call. */
#pragma once

#include "coll/schedule/schedule.h"
#include "data/gpu/on_gpu.h"

struct binding {
    char *packed; /* unless the steps use the blocks where they lie */
    const struct blocks *blocks;
    struct pieces pieces;
    bool by_block, is_staged, is_written;
    struct gpu *gpu; /* if not NULL, `packed` may be in its memory */
    struct workspace own;
};

/* Binds a side of a call, whose blocks are `pieces`. A side that is not its own packed form is
 * used in place if the schedule only moves whole blocks of it, and is staged otherwise. */
int binding_init(struct binding *binding, const struct schedule *schedule,
                 const struct blocks *blocks, const struct pieces *pieces, struct gpu *gpu);
bool binding_allocate(struct binding *binding, int64_t bytes);
void binding_destroy(struct binding *binding);

/* For blocks that are their own packed form, and now lie elsewhere. */
static inline void binding_move(struct binding *binding) {
    if (binding->blocks->first.type) binding->packed = buffer_start(&binding->blocks->first);
}

/* Fill the staged copy from the program's buffer, and the other way. */
void binding_pack(const struct binding *binding);
void binding_unpack(const struct binding *binding);

static inline struct buffer binding_packed(const struct binding *binding, int64_t offset,
                                           int64_t bytes) {
    void *start = address_add(binding->packed, offset);
    return unlikely(binding->gpu) ? buffer_of_gpu_bytes(start, bytes)
                                  : buffer_of_bytes(start, bytes);
}

static inline struct buffer binding_locate(const struct binding *binding, struct region region) {
    if (unlikely(binding->by_block))
        return blocks_at(binding->blocks, pieces_find(&binding->pieces, region.offset));
    return binding_packed(binding, region.offset, region.bytes);
}
