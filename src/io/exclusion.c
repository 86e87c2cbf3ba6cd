#include "io/exclusion.h"

#include "base/clock.h"
#include "base/hash.h"
#include "io/agreement.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { FIRST_PAUSE = 100 * MICROSECOND, LONGEST_PAUSE = 20 * MILLISECOND };

/* Beyond all data, and another for each file of each job. The same on all ranks. */
static int64_t probed_byte(const struct file *file) {
    return INT64_MAX / 2 + (int64_t)(file->token >> 3);
}

/* Rank 0 holds a lock that all others must be refused. A lock file serves only where it is known
 * how to get past the caches; a rank on the server itself sees a local file system. */
int exclusion_choose(struct file *file, struct storage *storage, enum exclusion *exclusion) {
    bool is_first = file->comm->rank == 0;
    int answer = is_first ? storage_try_lock(storage, probed_byte(file)) : 0;
    int error = file_agree(file, MPI_SUCCESS, NULL, 0);
    if (!error && !is_first) answer = storage_try_lock(storage, probed_byte(file));
    bool is_as_expected = is_first ? answer == 0 : answer == EAGAIN || answer == EACCES;
    int64_t votes[] = {storage->is_regular && !is_as_expected,
                       storage->system != FILE_SYSTEM_OTHER};
    if (!error) error = file_agree(file, MPI_SUCCESS, votes, ARRAY_LENGTH(votes));
    if (answer == 0) storage_unlock(storage);
    *exclusion = !votes[0] ? EXCLUSION_RANGES : votes[1] ? EXCLUSION_LOCK_FILE : EXCLUSION_NONE;
    return error;
}

/* The caller may hold a lane, so this cannot wait for progress to bring the news. */
static int check_for_deaths(const struct file *file) {
    const struct group *group = file->comm->group;
    for (int rank = 0; node_memory->deaths && rank < group->size; rank++) {
        process_t process = group_process(group, rank);
        if (process < job.size && node_memory->ranks[process].death_number)
            return error_new(MPIX_ERR_PROC_FAILED,
                             "rank %d of the job has died, and may have left \"%.200s\" locked",
                             (int)process, file->name);
    }
    return MPI_SUCCESS;
}

/* The pauses are random, so that waiters do not keep in step. ESTALE means that the holder removed
 * the file while NFS was looking at it. */
static int make_lock_file(const struct file *file) {
    job_note_scratch_file(file->lock_path);
    for (int64_t pause = FIRST_PAUSE;; pause = min64(2 * pause, LONGEST_PAUSE)) {
        int made = open(file->lock_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (made >= 0) {
            close(made);
            return MPI_SUCCESS;
        }
        if (errno != EEXIST && errno != ESTALE && errno != EINTR)
            return storage_refuse("make the lock file", file->lock_path);
        int error = check_for_deaths(file);
        if (error) return error;
        usleep(hash_number(job.rank, clock_nanoseconds()) % pause / MICROSECOND);
    }
}

static int remove_lock_file(const struct file *file, struct storage *storage) {
    int error = storage_flush(storage);
    if (!TEMP_FAILURE_RETRY(unlink(file->lock_path)) || errno == ENOENT) return error;
    return error ?: storage_refuse("remove the lock file", file->lock_path);
}

static int take_lock_file(const struct file *file, struct storage *storage) {
    int error = make_lock_file(file);
    if (error) return error;
    error = storage_flush(storage);
    if (error) remove_lock_file(file, storage);
    return error;
}

int exclusion_enter(const struct file *file, struct storage *storage, enum exclusion exclusion,
                    enum direction direction, struct interval range) {
    pthread_mutex_lock(&storage->mutex);
    int error = exclusion == EXCLUSION_LOCK_FILE
                    ? take_lock_file(file, storage)
                    : storage_lock(storage, direction, range.start, range.end - range.start);
    if (error) pthread_mutex_unlock(&storage->mutex);
    return error;
}

int exclusion_leave(const struct file *file, struct storage *storage, enum exclusion exclusion,
                    int error) {
    int own_error = exclusion == EXCLUSION_LOCK_FILE ? remove_lock_file(file, storage)
                                                     : storage_unlock(storage);
    pthread_mutex_unlock(&storage->mutex);
    return error ?: own_error;
}
