#include "coll/node/combine.h"

#include "data/gpu/device_type.h"

#include <stdlib.h>

enum { DEEPEST_TREE = 32 };

/* One for each lane, whose lock guards it. Only the pages used take up memory. */
static struct scratch {
    _Alignas(CACHE_LINE) char own_copy[COMBINE_BLOCK_BYTES];
    char partial_results[DEEPEST_TREE][COMBINE_BLOCK_BYTES];
} scratches[LANE_COUNT];

/* An in-place reduce-scatter's result may partly overlap this operand, hence its copy. */
static const char *own_block(const struct team_run *run, const struct span *own, int64_t at,
                             int64_t bytes, char *own_copy) {
    enum coll_kind kind = run->call->kind;
    bool may_overlap = run->call->in_place && kind != COLL_ALLREDUCE && kind != COLL_REDUCE;
    if (buffer_is_dense(&own->buffer) && !may_overlap)
        return buffer_start(&own->buffer) + own->position + at;
    buffer_pack(&own->buffer, own->position + at, own_copy, bytes);
    return own_copy;
}

static int combine_block(const struct team *team, const struct team_run *run,
                         struct operands operands, const struct span *result, int64_t at,
                         int64_t bytes) {
    struct scratch *scratch = &scratches[team->comm->lane - lanes];
    char *target = buffer_is_dense(&result->buffer)
                       ? buffer_start(&result->buffer) + result->position + at
                       : scratch->partial_results[0];
    const char *stack[DEEPEST_TREE + 1];
    int depth = 0, count = operands.count, merges_left = count - 1;
    stack[0] = target;
    for (const struct tree_leaf *leaf = operands.tree; leaf < operands.tree + count; leaf++) {
        stack[depth++] = leaf->member == team->me
                             ? own_block(run, operands.own, at, bytes, scratch->own_copy)
                             : slots_part(team, leaf->member, operands.part) + at;
        for (int merge = 0; merge < leaf->merges && depth > 1; merge++, depth--) {
            char *merged = --merges_left ? scratch->partial_results[depth - 2] : target;
            int error = reduction_apply(&run->call->reduction, merged, stack[depth - 2],
                                        stack[depth - 1], bytes);
            if (error) return error;
            stack[depth - 2] = merged;
        }
    }
    if (!buffer_is_dense(&result->buffer) || stack[0] != target)
        payload_read(&result->buffer, result->position + at, stack[0], bytes);
    return MPI_SUCCESS;
}

/* Each copy to or from a GPU takes microseconds, so the whole span comes to the host at once. False
 * if there is no room for that. */
static NOINLINE bool combine_on_host(const struct team *team, const struct team_run *run,
                                     struct operands operands, const struct span *result,
                                     int *error) {
    int64_t bytes = operands.own->bytes;
    char *room = malloc(2 * (size_t)bytes);
    if (!room) return false;
    struct span own = {buffer_of_bytes(room, bytes), 0, bytes};
    struct span combined = {buffer_of_bytes(room + bytes, bytes), 0, bytes};
    buffer_pack(&operands.own->buffer, operands.own->position, room, bytes);
    operands.own = &own;
    *error = combine_tree(team, run, operands, &combined);
    if (!*error) buffer_unpack(&result->buffer, result->position, room + bytes, bytes);
    free(room);
    return true;
}

int combine_tree(const struct team *team, const struct team_run *run, struct operands operands,
                 const struct span *result) {
    int64_t bytes = operands.own->bytes, block = bytes;
    int error = MPI_SUCCESS;
    if (bytes > COMBINE_BLOCK_BYTES) {
        if (unlikely(buffer_has_device_type(&operands.own->buffer) ||
                     buffer_has_device_type(&result->buffer)) &&
            combine_on_host(team, run, operands, result, &error))
            return error;
        block = COMBINE_BLOCK_BYTES - COMBINE_BLOCK_BYTES % run->call->reduction.unit;
    }
    for (int64_t at = 0; !error && at < bytes; at += block)
        error = combine_block(team, run, operands, result, at, min64(block, bytes - at));
    return error;
}
