/* Put, get and the accumulates. The usual calls on mapped memory finish here, inlined into their
 * entry points. Anything else, a wrong argument included, goes to access.c. */
#pragma once

#include "rma/epoch.h"

/* A target buffer, as the program names it. */
struct remote {
    int rank;
    int64_t disp, count;
    struct datatype *type;
};

int access_copy_slowly(struct window *window, struct remote remote, struct buffer origin,
                       bool is_get);

/* `result` has no type unless the call fetches. `origin` means nothing for MPI_NO_OP. */
int access_accumulate_slowly(struct window *window, struct remote remote, struct op *op,
                             struct buffer origin, struct buffer result);

int access_swap(struct window *window, struct remote remote, struct buffer value,
                struct buffer expected, struct buffer result);

/* The request of an operation that has just been issued. */
int access_track(struct window *window, int rank, struct request **request);

/* Where a dense target buffer is, or NULL unless it is mapped and all is well. */
static ALWAYS_INLINE char *access_find(struct window *window, struct remote remote, int64_t bytes) {
    if (unlikely((unsigned)remote.rank >= (unsigned)window->size)) return NULL;
    const struct target *target = &window->targets[remote.rank];
    int64_t offset;
    if (unlikely(!window_may_access(window, target) || !remote.type->dense ||
                 remote.type->true_lb ||
                 __builtin_mul_overflow(remote.disp, target->mapped_unit, &offset) ||
                 (uint64_t)offset >= (uint64_t)target->mapped_size ||
                 bytes > target->mapped_size - offset))
        return NULL;
    return target->memory + offset;
}

static ALWAYS_INLINE int access_copy(struct window *window, struct remote remote,
                                     struct buffer origin, bool is_get) {
    int64_t bytes = buffer_bytes(&origin);
    bool is_alike = origin.type == remote.type && origin.count == remote.count;
    char *memory = likely(is_alike) ? access_find(window, remote, bytes) : NULL;
    if (unlikely(!memory)) return access_copy_slowly(window, remote, origin, is_get);
    copy_bytes(is_get ? origin.base : memory, is_get ? memory : origin.base, bytes);
    return MPI_SUCCESS;
}

/* Does a one-instruction operation on one element of a predefined type, if it can. */
static ALWAYS_INLINE bool access_word(struct window *window, struct remote remote, int op,
                                      const void *operand, void *fetched) {
    const struct datatype *type = remote.type;
    if (unlikely(type->basic != type || !is_word_op(op, type->format))) return false;
    char *word = access_find(window, remote, type->size);
    if (unlikely(!word || !window->targets[remote.rank].control->uses_cpu_atomics)) return false;
    if (likely(type->size == 8 && is_word(word, 8)))
        word_update(op, word, 8, operand, fetched);
    else if (type->size == 4 && is_word(word, 4))
        word_update(op, word, 4, operand, fetched);
    else
        return false;
    return true;
}

static ALWAYS_INLINE int access_accumulate(struct window *window, struct remote remote,
                                           struct op *op, struct buffer origin,
                                           struct buffer result) {
    bool has_one_operand = op->code == OP_NO_OP ? result.type != NULL
                                                : origin.type == remote.type && origin.count == 1;
    bool has_one_result = !result.type || (result.type == remote.type && result.count == 1);
    if (likely(remote.count == 1 && has_one_operand && has_one_result && op->code != OP_USER &&
               access_word(window, remote, op->code, origin.base, result.base)))
        return MPI_SUCCESS;
    return access_accumulate_slowly(window, remote, op, origin, result);
}
