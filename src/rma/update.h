/* What an operation does to a piece of the target's memory. Origins and the target's own handler
 * run the same code, so their accumulates are atomic against each other.
 *
 * Holding a target's guard suits long accumulates, and CPU atomics suit single words, but neither
 * is atomic against the other. So each target starts with the guard. Where the window allows it,
 * the first accumulate of a single word moves that target to CPU atomics, for good. Elements that
 * are not aligned words always take the guard. */
#pragma once

#include "data/predefined.h"
#include "data/reduction.h"
#include "rma/piece.h"

/* Compare-and-swap. Its operand is the new value and then the expected one. */
enum { OP_SWAP = OP_USER };

/* A put is OP_REPLACE and a get is OP_NO_OP, both with no format. */
struct effect {
    uint8_t op;
    uint8_t format, index_format; /* of an accumulate's elements; only pairs have the second */
    uint8_t fetches;
};

/* An effect, ready to apply. It points into itself. */
struct update {
    struct effect effect;
    int64_t unit;
    bool allows_cpu_atomics;
    struct reduction reduction;
    struct op op;
    struct pair pair;
};

static inline int64_t effect_operand_bytes(struct effect effect, int64_t bytes) {
    return effect.op == OP_NO_OP ? 0 : effect.op == OP_SWAP ? 2 * bytes : bytes;
}

void update_list_formats(void);

struct effect effect_on_elements(int op, const struct datatype *basic, bool fetches);

/* Fails if the effect makes no sense. */
bool update_init(struct update *update, struct effect effect, const struct window *window);

/* An accumulate's piece has at most PIECE_BYTES. `fetched` is NULL unless the effect fetches.
 * Fails, with the target unchanged, if the kernel refuses `link`. */
bool update_apply(const struct update *update, const struct piece *piece,
                  const struct target *target, struct link *link, const char *operand,
                  char *fetched);

static inline bool is_word(const void *address, int64_t size) {
    return size <= (int64_t)sizeof(uint64_t) && !(size & (size - 1)) &&
           !((uintptr_t)address & (uintptr_t)(size - 1));
}

/* Whether one instruction does the operation on a word. */
static inline bool is_word_op(int op, enum format format) {
    return op == OP_SUM ? format_is_integer(format) : op >= OP_REPLACE;
}

#define ON_WORD(builtin, word, size, ...)                                                          \
    ((size) == 8   ? builtin((uint64_t *)(word), __VA_ARGS__)                                      \
     : (size) == 4 ? builtin((uint32_t *)(word), __VA_ARGS__)                                      \
     : (size) == 2 ? builtin((uint16_t *)(word), __VA_ARGS__)                                      \
                   : builtin((uint8_t *)(word), __VA_ARGS__))

static ALWAYS_INLINE uint64_t word_read(const char *from, size_t size) {
    uint64_t value = 0;
    memcpy(&value, from, size); /* the low bytes come first on the supported CPUs */
    return value;
}

/* Sequential consistency gives every order that accumulate_ordering can ask for. */
static ALWAYS_INLINE void word_update(int op, void *word, size_t size, const char *operand,
                                      void *fetched) {
    uint64_t value = op == OP_NO_OP ? 0 : word_read(operand, size), old;
    if (op == OP_SUM)
        old = ON_WORD(__atomic_fetch_add, word, size, value, __ATOMIC_SEQ_CST);
    else if (op == OP_REPLACE)
        old = ON_WORD(__atomic_exchange_n, word, size, value, __ATOMIC_SEQ_CST);
    else if (op == OP_NO_OP)
        old = ON_WORD(__atomic_load_n, word, size, __ATOMIC_SEQ_CST);
    else
        old = ON_WORD(__sync_val_compare_and_swap, word, size, word_read(operand + size, size),
                      value);
    if (fetched) memcpy(fetched, &old, size);
}
