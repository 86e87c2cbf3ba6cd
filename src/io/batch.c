#include "io/batch.h"

#include <errno.h>
#include <linux/aio_abi.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

static void destroy_context(aio_context_t context) {
    if (context) syscall(SYS_io_destroy, context);
}

void batch_release(struct storage *storage) {
    destroy_context(atomic_exchange(&storage->spare_context, 0));
}

static bool submit_and_wait(const struct batch *batch, aio_context_t context) {
    struct iocb blocks[BATCH_LIMIT], *pointers[BATCH_LIMIT];
    struct io_event events[BATCH_LIMIT];
    for (int i = 0; i < batch->count; i++) {
        const struct batch_run *run = &batch->runs[i];
        blocks[i] = (struct iocb){.aio_data = run->bytes,
                                  .aio_lio_opcode = IOCB_CMD_PWRITE,
                                  .aio_fildes = batch->storage->descriptor,
                                  .aio_buf = (uintptr_t)run->from,
                                  .aio_nbytes = run->bytes,
                                  .aio_offset = run->offset};
        pointers[i] = &blocks[i];
    }
    long left = syscall(SYS_io_submit, context, (long)batch->count, pointers), ended = 0;
    bool is_whole = left == batch->count;
    for (; is_whole && left > 0; left -= ended) {
        ended = TEMP_FAILURE_RETRY(syscall(SYS_io_getevents, context, left, left, events, NULL));
        is_whole = ended >= 0;
        for (long i = 0; i < ended; i++) is_whole &= events[i].res == (int64_t)events[i].data;
    }
    return is_whole;
}

/* Destroying a context waits for its writes. That is slow even if it has none, so one is kept. */
static bool write_together(const struct batch *batch) {
    struct storage *storage = batch->storage;
    aio_context_t context = atomic_exchange(&storage->spare_context, 0);
    if (!context && syscall(SYS_io_setup, (long)BATCH_LIMIT, &context)) return false;
    bool is_written = submit_and_wait(batch, context);
    storage->dirty = true;
    destroy_context(is_written ? atomic_exchange(&storage->spare_context, context) : context);
    return is_written;
}

/* After any trouble the writes are made again one by one, which finds its place and cause. */
int batch_finish(struct batch *batch, int64_t *done) {
    bool is_written = batch->count > 1 && write_together(batch);
    int error = MPI_SUCCESS;
    for (struct batch_run *run = batch->runs; !error && run < batch->runs + batch->count; run++)
        if (is_written)
            *done += run->bytes;
        else
            error = storage_write(batch->storage, run->offset, run->from, run->bytes, done);
    batch->count = 0;
    return error;
}

int batch_write(struct batch *batch, int64_t offset, const void *from, int64_t bytes,
                int64_t *done) {
    if (!batch->storage->is_direct) return storage_write(batch->storage, offset, from, bytes, done);
    batch->runs[batch->count++] = (struct batch_run){offset, bytes, from};
    return batch->count == BATCH_LIMIT ? batch_finish(batch, done) : MPI_SUCCESS;
}
