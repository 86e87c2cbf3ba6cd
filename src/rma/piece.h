/* An operation moves in pieces: a stretch of the packed data, with the runs of the target's memory
 * that it covers. A piece is all that a system call or a message needs to know of a datatype. */
#pragma once

#include "rma/window.h"
#include "transport/cma.h"

enum { PIECE_RUNS = 128, PIECE_BYTES = 8 * KIB };

struct piece {
    int64_t bytes;
    int run_count;
    struct iovec runs[PIECE_RUNS]; /* addresses in the target's process */
};

static inline struct span span_of_run(struct iovec run) {
    return (struct span){(uintptr_t)run.iov_base, (int64_t)run.iov_len};
}

/* Describes up to `bytes` bytes from `position` on, ending at a multiple of `unit`. */
void piece_cut(struct piece *piece, const struct buffer *buffer, int64_t position, int64_t bytes,
               int64_t unit);

/* The first run that is outside the window, or NULL. */
const struct iovec *piece_find_stray(const struct piece *piece, const struct target *target);

/* Copies between the runs and packed data. `link` is NULL for a mapped target, and then this cannot
 * fail. */
bool piece_copy(const struct piece *piece, const struct target *target, struct link *link,
                enum cma_direction direction, void *packed);
