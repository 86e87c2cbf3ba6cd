/* What a file's mode allows, and its size. */
#include "io/agreement.h"

#include <inttypes.h>

int file_check_direction(const struct file *file, enum direction direction) {
    if (direction == WRITING && file->amode & MPI_MODE_RDONLY)
        return error_new(MPI_ERR_READ_ONLY, "\"%.200s\" was opened with MPI_MODE_RDONLY",
                         file->name);
    if (direction == READING && file->amode & MPI_MODE_WRONLY)
        return error_new(MPI_ERR_ACCESS, "\"%.200s\" was opened with MPI_MODE_WRONLY", file->name);
    return MPI_SUCCESS;
}

int file_check_seekable(const struct file *file) {
    if (!file_is_sequential(file) && !file->storage.is_stream) return MPI_SUCCESS;
    return error_new(MPI_ERR_UNSUPPORTED_OPERATION,
                     "\"%.200s\" is sequential, so it can only be read or written at the shared "
                     "file pointer",
                     file->name);
}

/* In atomic mode this counts as a read of the whole file. */
int file_get_size(struct file *file, int64_t *size) {
    enum direction direction = file->amode & MPI_MODE_WRONLY ? WRITING : READING;
    return file_enter(file, direction, (struct interval){0, file->is_atomic ? INT64_MAX : 1})
               ?: file_leave(file, storage_size(&file->storage, size));
}

/* The first agreement keeps the change after all ranks' earlier writes. */
static int change_size(struct file *file, int64_t size, int (*change)(struct storage *, int64_t)) {
    int error = file_check_seekable(file) ?: file_check_direction(file, WRITING);
    if (!error && size < 0)
        error = error_new(MPI_ERR_ARG, "size is %" PRId64 ", but must not be negative", size);
    error = file_agree_on(file, error, "size", size);
    if (error) return error;
    if (file->comm->rank == 0)
        error = file_enter(file, WRITING, (struct interval){0, INT64_MAX})
                    ?: file_leave(file, change(&file->storage, size));
    return file_agree(file, error, NULL, 0);
}

int file_set_size(struct file *file, int64_t size) {
    return change_size(file, size, storage_resize);
}

int file_preallocate(struct file *file, int64_t size) {
    return change_size(file, size, storage_preallocate);
}
