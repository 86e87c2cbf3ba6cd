/* A transfer that involves no other rank. A write touches only the view's own bytes. A read of
 * short runs takes in their gaps too, and picks the runs out. */
#include "data/strided.h"
#include "io/batch.h"
#include "io/mapped_write.h"
#include "io/transfer.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    STAGE_BYTES = MIB,
    SIEVE_BYTES = 256 * KIB,
    MAPPED_BYTES = 16 * MIB,
    LEAST_MAPPED_RUNS = 256,
    CALL_COST_IN_BYTES = 4 * KIB, /* copying this much takes as long as a system call */
};

/* Moves consecutive bytes of memory. `done` counts them. */
struct mover {
    struct storage *storage;
    char *memory;
    int64_t done;
    int error;
    char *sieve;
    int64_t sieve_offset;
};

static bool read_runs(void *context, const struct stripe *stripe) {
    struct mover *mover = context;
    for (int64_t i = 0; i < stripe->count; i++) {
        int64_t goal = mover->done + stripe->block;
        mover->error = storage_read(mover->storage, stripe->offset + i * stripe->stride,
                                    mover->memory + mover->done, stripe->block, &mover->done);
        if (mover->done < goal) return false;
    }
    return true;
}

struct writer {
    struct mover *mover;
    const char *next; /* ahead of what is done, by what the batch holds */
    struct batch batch;
};

static bool write_runs(void *context, const struct stripe *stripe) {
    struct writer *writer = context;
    struct mover *mover = writer->mover;
    for (int64_t i = 0; !mover->error && i < stripe->count; i++, writer->next += stripe->block)
        mover->error = batch_write(&writer->batch, stripe->offset + i * stripe->stride,
                                   writer->next, stripe->block, &mover->done);
    return !mover->error;
}

static void write_all_runs(struct mover *mover, const struct tiling *tiling,
                           struct interval positions) {
    struct writer writer = {mover, mover->memory + mover->done, {.storage = mover->storage}};
    if (positions.start < positions.end) tiling_walk(tiling, positions, write_runs, &writer);
    if (!mover->error) mover->error = batch_finish(&writer.batch, &mover->done);
}

/* The positions from `at` on that lie within so many bytes of the file. */
static struct interval next_part(const struct tiling *tiling, int64_t at, int64_t end,
                                 int64_t span) {
    int64_t first = tiling_offset(tiling, at);
    return (struct interval){at, tiling_search(tiling, (struct interval){at, end},
                                               first + min64(span, INT64_MAX - first))};
}

/* Returns what is left for plain writes, which also find the cause of any failure. */
static struct interval write_short_runs(struct mover *mover, const struct tiling *tiling,
                                        struct interval positions) {
    if ((positions.end - positions.start) / tiling->mean_run < LEAST_MAPPED_RUNS ||
        tiling->mean_run >= CALL_COST_IN_BYTES || !tiling_rises(tiling, positions) ||
        !mapped_write_prepare(mover->storage))
        return positions;
    while (positions.start < positions.end) {
        struct interval part = next_part(tiling, positions.start, positions.end, MAPPED_BYTES);
        struct interval bounds = tiling_bounds(tiling, part);
        int64_t bytes = part.end - part.start;
        if (bounds.end - bounds.start > bytes / tiling->mean_run * (CALL_COST_IN_BYTES / 2) ||
            !mapped_write(mover->storage, tiling, part, mover->memory + mover->done))
            break;
        mover->done += bytes;
        positions.start = part.end;
    }

    return positions;
}

static bool pick_runs(void *context, const struct stripe *stripe) {
    struct mover *mover = context;
    strided_copy(&(struct strided){.to = mover->memory + mover->done,
                                   .from = mover->sieve + (stripe->offset - mover->sieve_offset),
                                   .to_stride = stripe->block,
                                   .from_stride = stripe->stride,
                                   .count = stripe->count,
                                   .block = stripe->block});
    mover->done += stripe_bytes(stripe);
    return true;
}

static void read_through_sieve(struct mover *mover, const struct tiling *tiling,
                               struct interval positions, struct interval bounds) {
    if (!mover->sieve) mover->sieve = malloc(SIEVE_BYTES);
    int64_t got = 0;
    mover->error = mover->sieve ? storage_read(mover->storage, bounds.start, mover->sieve,
                                               bounds.end - bounds.start, &got)
                                : error_no_memory("reading a file");
    mover->sieve_offset = bounds.start;
    positions.end = tiling_search(tiling, positions, bounds.start + got);
    tiling_walk(tiling, positions, pick_runs, mover);
}

static void read_short_runs(struct mover *mover, const struct tiling *tiling,
                            struct interval positions) {
    for (int64_t at = positions.start;
         at < positions.end && at == positions.start + mover->done && !mover->error;) {
        struct interval part = next_part(tiling, at, positions.end, SIEVE_BYTES);
        struct interval bounds = tiling_bounds(tiling, part);
        int64_t bytes = part.end - part.start, span = bounds.end - bounds.start;
        if (span > bytes && span < bytes / tiling->mean_run * CALL_COST_IN_BYTES)
            read_through_sieve(mover, tiling, part, bounds);
        else
            tiling_walk(tiling, part, read_runs, mover);
        at = part.end;
    }
}

/* Moves the transfer's next bytes, to or from plain memory. */
static int move_next(struct transfer *transfer, char *memory, int64_t bytes) {
    const struct tiling *tiling = &transfer->file->view.tiling;
    struct mover mover = {&transfer->file->storage, .memory = memory};
    int64_t start = transfer->positions.start + transfer->done;
    struct interval positions = {start, start + bytes};
    if (transfer->direction == WRITING)
        write_all_runs(&mover, tiling, write_short_runs(&mover, tiling, positions));
    else if (tiling->mean_run < CALL_COST_IN_BYTES && tiling_rises(tiling, positions) &&
             !mover.storage->is_stream)
        read_short_runs(&mover, tiling, positions);
    else
        tiling_walk(tiling, positions, read_runs, &mover);
    free(mover.sieve);
    transfer->done += mover.done;
    return mover.error;
}

static int move_through_stage(struct transfer *transfer) {
    int64_t bytes = transfer_bytes(transfer);
    char *stage = malloc(min64(bytes, STAGE_BYTES));
    int error = stage ? MPI_SUCCESS : error_no_memory("a file access");
    for (int64_t at = 0; !error && at < bytes && at == transfer->done; at += STAGE_BYTES) {
        int64_t length = min64(bytes - at, STAGE_BYTES);
        if (transfer->direction == WRITING) buffer_pack(&transfer->data, at, stage, length);
        error = move_next(transfer, stage, length);
        if (transfer->direction == READING)
            buffer_unpack(&transfer->data, at, stage, transfer->done - at);
    }
    free(stage);
    return error;
}

static int move_all(struct transfer *transfer) {
    if (!buffer_is_dense(&transfer->data)) return move_through_stage(transfer);
    return move_next(transfer, buffer_start(&transfer->data), transfer_bytes(transfer));
}

int transfer_alone(struct transfer *transfer) {
    struct file *file = transfer->file;
    if (transfer_bytes(transfer) == 0) return MPI_SUCCESS;
    if (!file_locks(file)) return move_all(transfer);
    struct interval bounds = tiling_bounds(&file->view.tiling, transfer->positions);
    return file_enter(file, transfer->direction, bounds) ?: file_leave(file, move_all(transfer));
}
