/* An open file as the operating system has it: bytes at offsets. Failures get MPI's classes. */
#pragma once

#include "base/error.h"
#include "base/file_system.h"

#include <pthread.h>

enum direction { READING, WRITING };

struct storage {
    int descriptor;           /* -1 while closed */
    _Atomic int for_mapping;  /* a second, or -1: see mapped_write.c */
    const char *name;         /* borrowed, for messages */
    bool is_regular;          /* and so has a size */
    bool is_stream;           /* a pipe or terminal, which ignores offsets */
    _Atomic bool dirty;       /* changed since the last storage_sync */
    _Atomic int sync_failure; /* an errno */
    enum file_system system;
    _Atomic bool is_direct;              /* reads and writes go straight to the NFS server */
    _Atomic unsigned long spare_context; /* of Linux's asynchronous I/O, for batches */
    bool is_anchored;                    /* see range_lock.c */
    /* The system's locks belong to the descriptor, so they do not keep this process's threads
     * apart. */
    pthread_mutex_t mutex;
};

#define STORAGE_CLOSED                                                                             \
    ((struct storage){.descriptor = -1, .for_mapping = -1, .mutex = PTHREAD_MUTEX_INITIALIZER})

/* The error for errno, as in `cannot <action> "name": <reason>`. */
COLD int storage_refuse(const char *action, const char *name);

/* `flags` and `permissions` are those of open(2). */
int storage_open(struct storage *storage, const char *path, int flags, int permissions);
int storage_close(struct storage *storage);

/* For NFS, which asks for no alignment. Returns whether it worked. */
bool storage_bypass_cache(struct storage *storage);

/* Forgets what has been read. */
void storage_drop_cache(struct storage *storage);

/* A BeeGFS client holds writes back and reads ahead, whatever other hosts do. This sends the former
 * and forgets the latter. Elsewhere it does nothing. */
int storage_flush(struct storage *storage);

/* Both add what they have moved to *done. Only the end of the file makes a read short. */
int storage_read(struct storage *storage, int64_t offset, void *to, int64_t bytes, int64_t *done);
int storage_write(struct storage *storage, int64_t offset, const void *from, int64_t bytes,
                  int64_t *done);

int storage_size(const struct storage *storage, int64_t *size);
int storage_resize(struct storage *storage, int64_t size);
int storage_preallocate(struct storage *storage, int64_t size);

/* Once this has failed, it always does. */
int storage_sync(struct storage *storage);

/* Puts the names in a folder on disk. */
int storage_sync_folder(const char *folder);
