#include "io/exclusion.h"

#include "io/agreement.h"
#include "io/lock_file.h"
#include "io/range_lock.h"

#include <errno.h>

/* Rank 0 holds a lock that all others must be refused. A lock file serves only where it is known
 * how to get past the caches; a rank on the server itself sees a local file system. */
int exclusion_choose(struct file *file, struct storage *storage, enum exclusion *exclusion) {
    bool is_first = file->comm->rank == 0;
    int answer = is_first ? range_lock_probe(storage, file->token) : 0;
    int error = file_agree(file, MPI_SUCCESS, NULL, 0);
    if (!error && !is_first) answer = range_lock_probe(storage, file->token);
    bool is_as_expected = is_first ? answer == 0 : answer == EAGAIN || answer == EACCES;
    int64_t votes[] = {storage->is_regular && !is_as_expected,
                       storage->system != FILE_SYSTEM_OTHER};
    if (!error) error = file_agree(file, MPI_SUCCESS, votes, ARRAY_LENGTH(votes));
    if (answer == 0) range_lock_drop(storage);
    *exclusion = !votes[0] ? EXCLUSION_RANGES : votes[1] ? EXCLUSION_LOCK_FILE : EXCLUSION_NONE;
    return error;
}

int exclusion_enter(const struct file *file, struct storage *storage, enum exclusion exclusion,
                    enum direction direction, struct interval range) {
    pthread_mutex_lock(&storage->mutex);
    int error = exclusion == EXCLUSION_LOCK_FILE ? lock_file_take(file, storage)
                                                 : range_lock_take(storage, direction, range);
    if (error) pthread_mutex_unlock(&storage->mutex);
    return error;
}

int exclusion_leave(const struct file *file, struct storage *storage, enum exclusion exclusion,
                    int error) {
    int own_error =
        exclusion == EXCLUSION_LOCK_FILE ? lock_file_drop(file, storage) : range_lock_drop(storage);
    pthread_mutex_unlock(&storage->mutex);
    return error ?: own_error;
}
