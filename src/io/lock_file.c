#include "io/lock_file.h"

#include "core/failure.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Where ranks outlive each other, it is a symbolic link that names its holder. */
static bool try_lock_file(const struct file *file) {
    if (comm_survives_deaths(file->comm)) {
        char holder[16];
        snprintf(holder, sizeof holder, "%d", job.rank);
        return !symlink(holder, file->lock_path);
    }
    int made = open(file->lock_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (made >= 0) close(made);
    return made >= 0;
}

/* The caller may hold a lane, so this cannot wait for progress to bring the news. */
static int check_holder(const struct file *file) {
    char text[16] = "";
    if (!ranks_are_gone() || readlink(file->lock_path, text, sizeof text - 1) <= 0)
        return MPI_SUCCESS;
    long holder = strtol(text, NULL, 10);
    if (holder < 0 || holder >= job.size || !process_shown(holder)->death_number)
        return MPI_SUCCESS;
    return error_new(MPIX_ERR_PROC_FAILED,
                     "rank %ld of the job has died, and left \"%.200s\" locked", holder,
                     file->name);
}

/* ESTALE means that the holder removed the file while NFS was looking at it. */
static int make_lock_file(const struct file *file) {
    job_note_scratch_file(file->lock_path);
    for (int tries = 0; !try_lock_file(file); file_system_back_off(&tries)) {
        int error = errno == EEXIST || errno == ESTALE || errno == EINTR
                        ? check_holder(file)
                        : storage_refuse("make the lock file", file->lock_path);
        if (error) return error;
    }
    return MPI_SUCCESS;
}

int lock_file_drop(const struct file *file, struct storage *storage) {
    int error = storage_flush(storage);
    if (!TEMP_FAILURE_RETRY(unlink(file->lock_path)) || errno == ENOENT) return error;
    return error ?: storage_refuse("remove the lock file", file->lock_path);
}

int lock_file_take(const struct file *file, struct storage *storage) {
    int error = make_lock_file(file);
    if (error) return error;
    error = storage_flush(storage);
    if (error) lock_file_drop(file, storage);
    return error;
}
