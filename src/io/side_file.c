#include "io/side_file.h"

#include "base/hash.h"
#include "core/failure.h"
#include "io/agreement.h"
#include "io/range_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

struct record {
    int64_t pointer;
    int32_t joined;   /* ranks that have opened the file on their own, */
    int32_t assuring; /* and how many of those found that its locks hold */
};

static int open_storage(struct side_file *side_file, int flags) {
    struct storage *storage = &side_file->storage;
    int error = storage_open(storage, side_file->path, O_RDWR | flags, 0600);
    if (error) return error;
    storage->name = "the shared pointer's side file";
    if (storage->system != FILE_SYSTEM_NFS || storage_bypass_cache(storage)) return MPI_SUCCESS;
    error = storage_refuse("bypass the cache of", side_file->path);
    storage_close(storage);
    return error;
}

static int name_scratch_file(const struct file *file, const char *folder, const char *kind,
                             char path[PATH_MAX]) {
    int length = snprintf(path, PATH_MAX, "%s/.tutti-%s-%016" PRIx64, folder, kind, file->token);
    if (*folder && length < PATH_MAX) return MPI_SUCCESS;
    return error_new(MPI_ERR_BAD_FILE, "a folder's name is unknown or too long");
}

static int choose_names(struct file *file, struct side_file *side_file, const char *folder) {
    return name_scratch_file(file, folder, "pointer", side_file->path)
               ?: name_scratch_file(file, folder, "lock", file->lock_path);
}

/* A dead rank would never give up the lock file. */
static bool try_for_later(struct file *file, struct side_file *side_file, const char *folder) {
    if (comm_survives_deaths(file->comm)) return false;
    uint64_t identity = choose_names(file, side_file, folder)
                            ? 0
                            : file_system_identify(folder, file->storage.descriptor);
    int64_t terms[] = {MUST_MATCH((int64_t)identity)};
    if (file_agree(file, MPI_SUCCESS, terms, 2) || terms[0] != ~terms[1] || !identity) return false;
    side_file->exclusion = EXCLUSION_LOCK_FILE;
    return true;
}

/* NFS keeps a removed file for the other hosts as long as the one that removed it has it open. */
static int open_everywhere(struct file *file, struct side_file *side_file, const char *folder) {
    bool is_first = file->comm->rank == 0;
    int error = choose_names(file, side_file, folder);
    if (!error && is_first) job_note_scratch_file(side_file->path);
    if (!error && is_first) error = open_storage(side_file, O_CREAT | O_EXCL);
    bool is_made = !error && is_first;
    error = file_agree(file, error, NULL, 0)
                ?: file_agree(file, is_first ? MPI_SUCCESS : open_storage(side_file, 0), NULL, 0);
    if (is_made) unlink(side_file->path);
    return error;
}

static bool try_now(struct file *file, struct side_file *side_file, const char *folder) {
    enum exclusion exclusion = EXCLUSION_NONE;
    side_file->is_open = !open_everywhere(file, side_file, folder) &&
                         !exclusion_choose(file, &side_file->storage, &exclusion) &&
                         exclusion != EXCLUSION_NONE;
    if (side_file->is_open)
        side_file->exclusion = exclusion;
    else
        storage_close(&side_file->storage);
    return side_file->is_open;
}

int side_file_prepare(struct file *file, struct side_file *side_file) {
    /* Other jobs have the same contexts, and may use the same folder. */
    int64_t token = (int64_t)hash_number(job.key, file->comm->context);
    int error = file_agree(file, MPI_SUCCESS, &token, 1);
    if (error) return error;
    file->token = token;
    char room[PATH_MAX];
    const char *directory = getcwd(room, sizeof room) ?: "";
    if (!try_for_later(file, side_file, file->folder) &&
        !try_for_later(file, side_file, directory) && !try_now(file, side_file, file->folder) &&
        !try_now(file, side_file, directory))
        *file->lock_path = '\0';
    return MPI_SUCCESS;
}

/* The first rank keeps a lock that all others must be refused. */
static void try_locks(const struct file *file, struct storage *storage, struct record *record) {
    int answer = range_lock_probe(storage, file->token);
    bool is_first = record->joined++ == 0;
    record->assuring += is_first ? answer == 0 : answer == EAGAIN || answer == EACCES;
    if (answer == 0 && !is_first) range_lock_drop(storage);
}

static int join(struct side_file *side_file) {
    job_note_scratch_file(side_file->path);
    int error = open_storage(side_file, O_CREAT);
    side_file->is_open = side_file->has_name = !error;
    return error;
}

/* Does nothing, and says so, once the lock file has given way to the locks. */
static int update_alone(struct file *file, struct side_file *side_file, enum exclusion exclusion,
                        struct record *record, struct pointer_move move, bool *is_done) {
    struct storage *storage = &side_file->storage;
    bool joins = !side_file->is_open;
    int error = joins ? join(side_file) : MPI_SUCCESS;
    if (!error) error = storage_read(storage, 0, record, sizeof *record, &(int64_t){0});
    if (error) return error;
    if (exclusion == EXCLUSION_LOCK_FILE && record->assuring == file->comm->size) {
        side_file->exclusion = EXCLUSION_RANGES;
        return MPI_SUCCESS;
    }
    *is_done = true;
    struct record after = *record;
    after.pointer = pointer_move_apply(move, record->pointer);
    if (joins) try_locks(file, storage, &after);
    if (joins || after.pointer != record->pointer)
        error = storage_write(storage, 0, &after, sizeof after, &(int64_t){0});
    if (after.joined < file->comm->size) return error;
    if (joins) unlink(side_file->path);
    side_file->has_name = false;
    return error;
}

int side_file_update(struct file *file, struct side_file *side_file, int64_t initial,
                     struct pointer_move move, int64_t *before) {
    struct record record = {.pointer = initial};
    int error = MPI_SUCCESS;
    for (bool is_done = false; !is_done && !error;) {
        enum exclusion exclusion = side_file->exclusion;
        error = exclusion_enter(file, &side_file->storage, exclusion, WRITING,
                                (struct interval){0, sizeof record});
        if (error) break;
        error = update_alone(file, side_file, exclusion, &record, move, &is_done);
        error = exclusion_leave(file, &side_file->storage, exclusion, error);
    }
    *before = record.pointer;
    return error;
}

void side_file_close(struct side_file *side_file) {
    storage_close(&side_file->storage);
    if (side_file->has_name) unlink(side_file->path);
    side_file->has_name = false;
}
