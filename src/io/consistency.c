/* When one rank's writes reach another's reads: clients' caches, syncing, and atomic mode. */
#include "io/agreement.h"

#include <strings.h>

static void bypass_cache(struct file *file) {
    if (file->storage.system == FILE_SYSTEM_NFS && !storage_bypass_cache(&file->storage))
        file->always_locks = true;
}

/* An NFS client writes back whole pages, with its old copy of the bytes around the new ones. Since
 * any host may have opened the file too, the cache is safe only under a promise that none has, or
 * for reading until the program asks for others' writes. */
void file_init_consistency(struct file *file) {
    file->exclusion = EXCLUSION_RANGES;
    if (file->storage.system != FILE_SYSTEM_NFS)
        file->always_locks = !strncasecmp(file->name, "nfs:", 4);
    else if (file->spans_hosts || !(file->amode & (MPI_MODE_UNIQUE_OPEN | MPI_MODE_RDONLY)) ||
             !strncasecmp(file->name, "nfs:", 4))
        bypass_cache(file);
    else
        storage_drop_cache(&file->storage);
}

static void expect_other_writers(struct file *file) {
    if (!(file->amode & MPI_MODE_UNIQUE_OPEN)) bypass_cache(file);
}

static enum exclusion exclusion_of(const struct file *file) {
    return file->is_atomic ? file->exclusion : EXCLUSION_RANGES;
}

int file_enter(struct file *file, enum direction direction, struct interval range) {
    if (!file_locks(file)) return MPI_SUCCESS;
    return exclusion_enter(file, &file->storage, exclusion_of(file), direction, range);
}

int file_leave(struct file *file, int error) {
    return file_locks(file) ? exclusion_leave(file, &file->storage, exclusion_of(file), error)
                            : error;
}

int file_flush_for_other_hosts(struct file *file) {
    return file->spans_hosts ? storage_flush(&file->storage) : MPI_SUCCESS;
}

int file_sync(struct file *file) {
    file_await_collectives(file);
    expect_other_writers(file);
    int error = storage_flush(&file->storage) ?: storage_sync(&file->storage);
    if (!error && file->is_name_unsynced) error = storage_sync_folder(file->folder);
    if (!error) file->is_name_unsynced = false;
    return file_agree(file, error, NULL, 0);
}

/* Any lock holds within a host, and ranks that only read cannot disturb each other. */
static int prepare_atomic_mode(struct file *file) {
    expect_other_writers(file);
    if (!file->spans_hosts || file->amode & MPI_MODE_RDONLY || file->has_tried_locks)
        return MPI_SUCCESS;
    int error = exclusion_choose(file, &file->storage, &file->exclusion);
    if (error) return error;
    if (file->exclusion == EXCLUSION_NONE ||
        (file->exclusion == EXCLUSION_LOCK_FILE && !*file->lock_path))
        return error_new(MPI_ERR_UNSUPPORTED_OPERATION,
                         "atomic mode needs locks that hold across hosts, but those on \"%.200s\" "
                         "do not, and no lock file can stand in for them",
                         file->name);
    file->has_tried_locks = true;
    return MPI_SUCCESS;
}

int file_set_atomicity(struct file *file, bool is_atomic) {
    int error = file_agree_on(file, MPI_SUCCESS, "flag", is_atomic);
    if (!error && is_atomic) error = prepare_atomic_mode(file);
    if (!error) file->is_atomic = is_atomic;
    return error;
}
