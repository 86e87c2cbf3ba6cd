/* Moving and reading the individual and the shared file pointer. */
#include "io/agreement.h"

#include <inttypes.h>

/* The first etype that starts after the file's last byte. */
static int find_end(struct file *file, int64_t *offset) {
    struct view *view = &file->view;
    int64_t size;
    int error = view_resolve(view) ?: file_get_size(file, &size);
    if (error) return error;
    *offset = divide_up(tiling_position(&view->tiling, size), max64(view->etype_bytes, 1));
    return MPI_SUCCESS;
}

static int find_target(struct file *file, int64_t current, int64_t offset, int whence,
                       int64_t *target) {
    if (whence != MPI_SEEK_SET && whence != MPI_SEEK_CUR && whence != MPI_SEEK_END)
        return error_new(MPI_ERR_ARG,
                         "whence is %d, but must be MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END",
                         whence);
    int64_t origin = whence == MPI_SEEK_CUR ? current : 0;
    int error = whence == MPI_SEEK_END ? find_end(file, &origin) : MPI_SUCCESS;
    if (error || (!__builtin_add_overflow(origin, offset, target) && *target >= 0)) return error;
    return error_new(MPI_ERR_ARG, "offset is %" PRId64 ", which from %" PRId64 " leaves the view",
                     offset, origin);
}

int file_seek(struct file *file, int64_t offset, int whence) {
    int64_t target;
    int error =
        file_check_seekable(file) ?: find_target(file, file->pointer, offset, whence, &target);
    if (!error) file->pointer = target;
    return error;
}

/* No rank may move on, and write, before rank 0 has found the end. */
int file_seek_shared(struct file *file, int64_t offset, int whence) {
    int64_t terms[] = {MUST_MATCH(offset), MUST_MATCH(whence)}, current = 0, target = 0;
    int error = file_agree(file, file_check_seekable(file), terms, ARRAY_LENGTH(terms));
    if (!error) error = agreement_check_match(terms, "offset");
    if (!error) error = agreement_check_match(terms + 2, "whence");
    if (!error && whence == MPI_SEEK_CUR) error = shared_pointer_add_together(file, 0, &current);
    if (error) return error;
    if (file->comm->rank == 0) error = find_target(file, current, offset, whence, &target);
    return file_agree(file, error, &target, 1) ?: shared_pointer_set_together(file, target);
}

int file_get_position(struct file *file, int64_t *offset) {
    int error = file_check_seekable(file);
    if (!error) *offset = file->pointer;
    return error;
}

int file_get_position_shared(struct file *file, int64_t *offset) {
    return file_check_seekable(file) ?: shared_pointer_get(file, offset);
}

int file_take_share(struct file *file, enum direction direction, int64_t *etypes, int64_t *offset) {
    int64_t end = INT64_MAX;
    bool may_end = direction == READING && file->storage.is_regular;
    int error = may_end ? find_end(file, &end) : MPI_SUCCESS;
    if (!error) error = shared_pointer_add(file, *etypes, end, offset);
    if (!error && may_end) *etypes = min64(*etypes, max64(end - *offset, 0));
    return error;
}

int file_take_turn(struct file *file, int error, int64_t etypes, int64_t *offset) {
    int64_t end = error ? 0 : etypes, start = 0;
    file_await_collectives(file);
    struct coll_call scan = agreement_call(COLL_SCAN, MPI_SUM, &end, 1);
    int scan_error = agreement_check_taken_part(file, coll_run(file->comm, &scan));
    int64_t total = end;
    error = file_agree(file, error ? error : scan_error, &total, 1);
    if (!error) error = shared_pointer_add_together(file, total, &start);
    if (!error && __builtin_add_overflow(start, end - etypes, offset)) *offset = INT64_MAX;
    return error;
}
