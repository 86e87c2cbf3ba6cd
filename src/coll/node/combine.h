/* Reducing the members' posts in the order of a reduction tree. */
#pragma once

#include "coll/node/slots.h"
#include "transport/payload.h"

/* Small enough that partial results stay in the L1 cache. Also the largest reduction unit. */
enum { COMBINE_BLOCK_BYTES = 4 * KIB };

/* Part of a buffer's packed form. */
struct span {
    struct buffer buffer;
    int64_t position, bytes;
};

static ALWAYS_INLINE struct span span_of(struct buffer buffer, int64_t position, int64_t most) {
    return (struct span){buffer, position, max64(min64(buffer_bytes(&buffer) - position, most), 0)};
}

static ALWAYS_INLINE void span_write(struct team *team, char *to, struct span from) {
    payload_write(&team->chooser, to, &from.buffer, from.position, from.bytes);
}

static ALWAYS_INLINE void span_expect(struct span to) {
    payload_expect(&to.buffer, to.position, to.bytes, buffer_bytes(&to.buffer));
}

static ALWAYS_INLINE void span_read(struct span to, const char *from) {
    span_expect(to);
    payload_read(&to.buffer, to.position, from, to.bytes);
}

/* Each other leaf's operand is a part of its post. */
struct operands {
    const struct span *own;
    struct part part;
    const struct tree_leaf *tree;
    int count;
};

/* How many members, from the first on, have a part in this member's result. */
static inline int combine_count(const struct team *team, enum coll_kind kind) {
    return kind == COLL_SCAN ? team->me + 1 : kind == COLL_EXSCAN ? team->me : team->size;
}

static ALWAYS_INLINE struct operands combine_operands(const struct team *team, enum coll_kind kind,
                                                      const struct span *own, struct part part) {
    int tree = kind >= COLL_SCAN ? (int)kind - COLL_SCAN + 1 : 0;
    return (struct operands){own, part, team->tree + (size_t)tree * (size_t)team->size,
                             combine_count(team, kind)};
}

int combine_tree(const struct team *team, const struct team_run *run, struct operands operands,
                 const struct span *result);

/* For combine_operands. Two dense ones need no room for partial results. */
static ALWAYS_INLINE int combine(const struct team *team, const struct team_run *run,
                                 struct operands operands, const struct span *result) {
    const struct span *own = operands.own;
    if (operands.count != 2 || team->me > 1 || !buffer_is_dense(&own->buffer) ||
        !buffer_is_dense(&result->buffer) ||
        (run->call->in_place && buffer_start(&own->buffer) != buffer_start(&result->buffer)))
        return combine_tree(team, run, operands, result);
    if (!own->bytes) return MPI_SUCCESS;
    const char *ours = buffer_start(&own->buffer) + own->position;
    const char *theirs = slots_part(team, 1 - team->me, operands.part);
    bool ours_is_left = team->me == 0;
    return reduction_apply(&run->call->reduction, buffer_start(&result->buffer) + result->position,
                           ours_is_left ? ours : theirs, ours_is_left ? theirs : ours, own->bytes);
}
