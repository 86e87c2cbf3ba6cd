#include "io/shared_pointer.h"

#include "base/hash.h"
#include "io/agreement.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static int create_in_memory(struct file *file) {
    struct mapping *region = &file->shared_pointer.region;
    int64_t offset = 0;
    int error = file->comm->rank == 0 ? region_reserve(sizeof(int64_t), &offset) : MPI_SUCCESS;
    error = file_agree(file, error, &offset, 1);
    if (!error) error = region_map(offset, sizeof(int64_t), 1, region);
    return file_agree(file, error, NULL, 0);
}

static int open_side_file(struct storage *side_file, const char *path, int flags) {
    int error = storage_open(side_file, path, O_RDWR | flags, 0600);
    if (error || side_file->system != FILE_SYSTEM_NFS || storage_bypass_cache(side_file))
        return error;
    return storage_refuse("bypass the cache of", path);
}

static int name_scratch_file(const struct file *file, const char *folder, const char *kind,
                             char path[PATH_MAX]) {
    int length = snprintf(path, PATH_MAX, "%s/.tutti-%s-%016" PRIx64, folder, kind, file->token);
    if (*folder && length < PATH_MAX) return MPI_SUCCESS;
    return error_new(MPI_ERR_BAD_FILE, "a folder's name is unknown or too long");
}

/* NFS keeps a removed file for the other hosts as long as the one that removed it has it open. */
static int open_everywhere(struct file *file, const char *folder) {
    struct storage *side_file = &file->shared_pointer.side_file;
    bool is_first = file->comm->rank == 0;
    char path[PATH_MAX];
    int error = name_scratch_file(file, folder, "pointer", path)
                    ?: name_scratch_file(file, folder, "lock", file->lock_path);
    if (!error && is_first) job_note_scratch_file(path);
    if (!error && is_first) error = open_side_file(side_file, path, O_CREAT | O_EXCL);
    error = file_agree(file, error, NULL, 0)
                ?: file_agree(file, is_first ? MPI_SUCCESS : open_side_file(side_file, path, 0),
                              NULL, 0);
    if (is_first && side_file->descriptor >= 0) unlink(path);
    side_file->name = "the shared pointer's side file";
    return error;
}

/* A folder in which all find the side file will also do for a lock file. */
static bool try_side_file(struct file *file, const char *folder) {
    struct shared_pointer *pointer = &file->shared_pointer;
    if (!open_everywhere(file, folder) &&
        !exclusion_choose(file, &pointer->side_file, &pointer->exclusion) &&
        pointer->exclusion != EXCLUSION_NONE)
        return true;
    storage_close(&pointer->side_file);
    *file->lock_path = '\0';
    return false;
}

int shared_pointer_create(struct file *file) {
    if (file->comm->size == 1) return MPI_SUCCESS;
    if (!file->spans_hosts) return create_in_memory(file);
    /* Other jobs have the same contexts, and may use the same folder. */
    int64_t token = (int64_t)hash_number(job.key, file->comm->context);
    int error = file_agree(file, MPI_SUCCESS, &token, 1);
    file->token = token;
    char directory[PATH_MAX];
    if (!error && !try_side_file(file, file->folder))
        try_side_file(file, getcwd(directory, sizeof directory) ?: "");
    return error;
}

void shared_pointer_destroy(struct file *file) {
    struct shared_pointer *pointer = &file->shared_pointer;
    if (pointer->region.start && file->comm->rank == 0)
        region_release(pointer->region.offset, pointer->region.bytes);
    region_unmap(&pointer->region);
    storage_close(&pointer->side_file);
}

static bool is_copied(const struct shared_pointer *pointer) {
    return !pointer->region.start && pointer->side_file.descriptor < 0;
}

struct move {
    bool adds; /* or else sets */
    int64_t value, limit;
};

static int64_t move_apply(struct move move, int64_t before) {
    return move.adds ? before + min64(move.value, max64(move.limit - before, 0)) : move.value;
}

static int update_side_file(struct file *file, struct move move, int64_t *before) {
    struct shared_pointer *pointer = &file->shared_pointer;
    struct storage *side_file = &pointer->side_file;
    int64_t moved = 0;
    *before = 0;
    int error = exclusion_enter(file, side_file, pointer->exclusion, WRITING,
                                (struct interval){0, sizeof *before});
    if (error) return error;
    error = storage_read(side_file, 0, before, sizeof *before, &moved);
    int64_t value = move_apply(move, *before);
    if (!error && value != *before)
        error = storage_write(side_file, 0, &value, sizeof value, &moved);
    return exclusion_leave(file, side_file, pointer->exclusion, error);
}

static int update(struct file *file, struct move move, int64_t *before) {
    struct shared_pointer *pointer = &file->shared_pointer;
    if (move.value) pointer->has_moved = true;
    if (pointer->side_file.descriptor >= 0) return update_side_file(file, move, before);
    _Atomic int64_t *word = is_copied(pointer) ? &pointer->copy : (void *)pointer->region.start;
    *before = *word;
    while (!atomic_compare_exchange_weak(word, before, move_apply(move, *before))) continue;
    return MPI_SUCCESS;
}

int shared_pointer_add(struct file *file, int64_t change, int64_t limit, int64_t *before) {
    if (change && file->spans_hosts && is_copied(&file->shared_pointer))
        return error_new(
            MPI_ERR_ACCESS,
            "hosts share a file pointer through a side file, but cannot make one, with "
            "locks that hold across hosts, in \"%.200s\" or in the working directory",
            file->folder);
    return update(file, (struct move){true, change, limit}, before);
}

static int update_together(struct file *file, struct move move, int64_t *before) {
    struct shared_pointer *pointer = &file->shared_pointer;
    *before = INT64_MIN;
    bool acts = file->comm->rank == 0 || is_copied(pointer);
    return file_agree(file, acts ? update(file, move, before) : MPI_SUCCESS, before, 1);
}

int shared_pointer_add_together(struct file *file, int64_t change, int64_t *before) {
    return update_together(file, (struct move){true, change, INT64_MAX}, before);
}

int shared_pointer_set_together(struct file *file, int64_t value) {
    return update_together(file, (struct move){.value = value}, &(int64_t){0});
}
