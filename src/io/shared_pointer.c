#include "io/shared_pointer.h"

#include "io/agreement.h"

static int create_in_memory(struct file *file) {
    struct mapping *region = &file->shared_pointer.region;
    int64_t offset = 0;
    int error = file->comm->rank == 0 ? region_reserve(sizeof(int64_t), &offset) : MPI_SUCCESS;
    error = file_agree(file, error, &offset, 1);
    if (!error) error = region_map(offset, sizeof(int64_t), 1, region);
    return file_agree(file, error, NULL, 0);
}

int shared_pointer_create(struct file *file) {
    if (file->comm->size == 1) return MPI_SUCCESS;
    return file->spans_hosts ? side_file_prepare(file, &file->shared_pointer.side_file)
                             : create_in_memory(file);
}

void shared_pointer_destroy(struct file *file) {
    struct shared_pointer *pointer = &file->shared_pointer;
    if (pointer->region.start && file->comm->rank == 0)
        region_release(pointer->region.offset, pointer->region.bytes);
    region_unmap(&pointer->region);
    side_file_close(&pointer->side_file);
}

static void update_word(_Atomic int64_t *word, struct pointer_move move, int64_t *before) {
    *before = *word;
    while (!atomic_compare_exchange_weak(word, before, pointer_move_apply(move, *before))) continue;
}

static int update(struct file *file, struct pointer_move move, int64_t *before) {
    struct shared_pointer *pointer = &file->shared_pointer;
    if (move.value) pointer->has_moved = true;
    if (pointer->side_file.exclusion != EXCLUSION_NONE)
        return side_file_update(file, &pointer->side_file, pointer->copy, move, before);
    update_word(pointer->region.start ? (void *)pointer->region.start : &pointer->copy, move,
                before);
    return MPI_SUCCESS;
}

int shared_pointer_add(struct file *file, int64_t change, int64_t limit, int64_t *before) {
    if (change && file->spans_hosts && file->shared_pointer.side_file.exclusion == EXCLUSION_NONE)
        return error_new(
            MPI_ERR_ACCESS,
            "hosts share a file pointer through a side file, but cannot make one, with "
            "locks that hold across hosts, in \"%.200s\" or in the working directory",
            file->folder);
    return update(file, (struct pointer_move){true, change, limit}, before);
}

static int update_together(struct file *file, struct pointer_move move, int64_t *before) {
    struct shared_pointer *pointer = &file->shared_pointer;
    *before = INT64_MIN;
    if (!pointer->region.start && !pointer->has_left_copies) {
        int64_t is_open = pointer->side_file.is_open;
        int error = file_agree(file, MPI_SUCCESS, &is_open, 1);
        if (error) return error;
        pointer->has_left_copies = is_open;
    }
    if (pointer->region.start || pointer->has_left_copies)
        return file_agree(file, file->comm->rank == 0 ? update(file, move, before) : MPI_SUCCESS,
                          before, 1);
    if (move.value) pointer->has_moved = true;
    update_word(&pointer->copy, move, before);
    return MPI_SUCCESS;
}

int shared_pointer_add_together(struct file *file, int64_t change, int64_t *before) {
    return update_together(file, (struct pointer_move){true, change, INT64_MAX}, before);
}

int shared_pointer_set_together(struct file *file, int64_t value) {
    return update_together(file, (struct pointer_move){.value = value}, &(int64_t){0});
}
