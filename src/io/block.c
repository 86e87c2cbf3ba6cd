#include "io/block.h"

#include "data/derived.h"
#include "io/batch.h"

#include <stdlib.h>
#include <string.h>

enum { WORD_BITS = 64 };

static int clear(struct block *block, int64_t capacity, enum direction direction) {
    if (!block->bytes) block->bytes = malloc(capacity);
    if (!block->marks && direction == WRITING)
        block->marks = calloc(divide_up(capacity, WORD_BITS), sizeof *block->marks);
    if (!block->bytes || (!block->marks && direction == WRITING))
        return error_no_memory("collective buffering");
    for (int64_t at = block->used.start; block->marks && at < round_up(block->used.end, WORD_BITS);
         at += WORD_BITS)
        block->marks[at / WORD_BITS] = 0;
    block->used = (struct interval){capacity, 0};
    return MPI_SUCCESS;
}

void block_free(struct block *block) {
    free(block->bytes);
    free(block->marks);
}

static void mark_run(uint64_t *marks, uint64_t first, uint64_t last) {
    uint64_t *word = marks + first / WORD_BITS, *last_word = marks + last / WORD_BITS;
    uint64_t bits = UINT64_MAX << first % WORD_BITS;
    for (; word < last_word; bits = UINT64_MAX) *word++ |= bits;
    *word |= bits & UINT64_MAX >> (WORD_BITS - 1 - last % WORD_BITS);
}

static void note_stripe(struct block *block, const struct stripe *stripe) {
    int64_t last_run = stripe->offset + (stripe->count - 1) * stripe->stride;
    block->used.start = min64(block->used.start, stripe->offset);
    block->used.end = max64(block->used.end, last_run + stripe->block);
    for (int64_t i = 0, at = stripe->offset; block->marks && i < stripe->count;
         i++, at += stripe->stride)
        mark_run(block->marks, at, at + stripe->block - 1);
}

int block_plan(struct block *block, int64_t capacity, enum direction direction,
               const struct stripe *stripes, int64_t count) {
    int error = clear(block, capacity, direction);
    for (int64_t i = 0; !error && i < count; i++) note_stripe(block, &stripes[i]);
    return error;
}

int block_describe(const struct block *block, const struct stripe *stripes, int64_t count,
                   struct buffer *buffer) {
    struct datatype *byte = datatype_predefined(MPI_BYTE);
    struct shape_builder builder = {0};
    for (const struct stripe *stripe = stripes; stripe < stripes + count; stripe++) {
        struct shape runs =
            shape_repeat(shape_of(byte, stripe->block), stripe->count, stripe->stride);
        shape_builder_append(&builder, shape_shift(runs, stripe->offset));
    }
    struct datatype *type;
    int error = derived_create(shape_builder_finish(&builder),
                               type_contents_create(MPI_COMBINER_HINDEXED, NULL, 0), byte, &type);
    if (!error) *buffer = (struct buffer){block->bytes, 1, type};
    return error;
}

/* The first byte from `at` on whose mark is as wanted, or else the end of those used. */
static int64_t find_mark(const struct block *block, int64_t at, bool wanted) {
    for (; at < block->used.end; at = round_up(at + 1, WORD_BITS)) {
        uint64_t word = block->marks[at / WORD_BITS];
        uint64_t hits = (wanted ? word : ~word) >> at % WORD_BITS;
        if (hits) return at + __builtin_ctzll(hits);
    }
    return block->used.end;
}

static int write_marked(const struct block *block, struct storage *storage, int64_t offset) {
    struct batch batch = {.storage = storage};
    int error = MPI_SUCCESS;
    int64_t done = 0;
    for (int64_t start = block->used.start; !error && start < block->used.end;) {
        int64_t end = find_mark(block, start, false);
        error = batch_write(&batch, offset + start, block->bytes + start, end - start, &done);
        start = find_mark(block, end, true);
    }
    return error ?: batch_finish(&batch, &done);
}

/* Each rank has asked only for what the file had when the call began. */
static int read_used(const struct block *block, struct storage *storage, int64_t offset) {
    int64_t start = block->used.start, bytes = block->used.end - start, done = 0;
    int error = storage_read(storage, offset + start, block->bytes + start, bytes, &done);
    if (error || done == bytes) return error;
    return error_new(MPI_ERR_IO, "\"%.200s\" became shorter during the read", storage->name);
}

int block_move(struct block *block, struct file *file, enum direction direction, int64_t offset) {
    struct storage *storage = &file->storage;
    int error = file_enter(file, direction,
                           (struct interval){offset + block->used.start, offset + block->used.end});
    if (error) return error;
    return file_leave(file, direction == WRITING ? write_marked(block, storage, offset)
                                                       ?: file_flush_for_other_hosts(file)
                                                 : read_used(block, storage, offset));
}
