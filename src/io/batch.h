/* Many writes to one storage. Where each would wait for a server, they travel together. */
#pragma once

#include "io/storage.h"

enum { BATCH_LIMIT = 64 };

struct batch {
    struct storage *storage;
    int count;
    struct batch_run {
        int64_t offset, bytes;
        const void *from;
    } runs[BATCH_LIMIT];
};

/* As storage_write, but the bytes may be read, and added to *done, as late as batch_finish. */
int batch_write(struct batch *batch, int64_t offset, const void *from, int64_t bytes,
                int64_t *done);
int batch_finish(struct batch *batch, int64_t *done);

/* Frees what batches have left in the storage. */
void batch_release(struct storage *storage);
