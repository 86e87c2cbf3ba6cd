#include "io/agreement.h"

#include "core/progress.h"

#include <limits.h>
#include <string.h>

int64_t verdict_of(const struct file *file, int error) {
    return error ? (int64_t)(INT_MAX - file->comm->rank) << 32 | error_class_of(error) : 0;
}

int verdict_apply(const struct file *file, int64_t verdict, int error) {
    if (error || !verdict) return error;
    return error_new((int32_t)verdict, "the call on \"%.200s\" %s on the file's rank %d",
                     file->name,
                     (int32_t)verdict == MPI_ERR_NO_MEM ? "ran out of memory" : "failed",
                     INT_MAX - (int)(verdict >> 32));
}

struct coll_call agreement_call(enum coll_kind kind, MPI_Op op, int64_t *values, int count) {
    struct buffer buffer = {values, count, datatype_predefined(MPI_INT64_T)};
    struct coll_call call = {
        .kind = kind, .in_place = true, .send.first = buffer, .receive.first = buffer};
    reduction_init(&call.reduction, handle_lookup((handle_t)op, HANDLE_OP), buffer.type);
    return call;
}

/* A pending access starts collectives as it goes, which must not race with later ones. */
void file_await_collectives(struct file *file) {
    struct waiter waiter = waiter_for("earlier collective accesses to the file");
    lane_lock(file->comm->lane);
    while (!list_is_empty(&file->collectives)) progress_or_pause(&waiter, PROCESS_UNKNOWN);
    lane_unlock(file->comm->lane);
    waiter_reset(&waiter);
}

int agreement_check_taken_part(const struct file *file, int error) {
    if (file->comm->size > 1 && error_class_of(error) == MPI_ERR_NO_MEM)
        job_abort(MPI_ERR_NO_MEM, error_message(error));
    return error;
}

int file_agree(struct file *file, int error, int64_t *values, int count) {
    file_await_collectives(file);
    if (!error) error = file_flush_for_other_hosts(file);
    int64_t all[1 + AGREEMENT_LIMIT] = {verdict_of(file, error)};
    for (int i = 0; i < count; i++) all[1 + i] = values[i];
    struct coll_call call = agreement_call(COLL_ALLREDUCE, MPI_MAX, all, 1 + count);
    int failure = agreement_check_taken_part(file, coll_run(file->comm, &call));
    for (int i = 0; !failure && i < count; i++) values[i] = all[1 + i];
    return verdict_apply(file, all[0], error ? error : failure);
}

int agreement_check_match(const int64_t pair[2], const char *what) {
    if (pair[0] == ~pair[1]) return MPI_SUCCESS;
    return error_new(MPI_ERR_NOT_SAME, "%s must be the same on all ranks", what);
}

int file_agree_on(struct file *file, int error, const char *argument, int64_t value) {
    int64_t pair[] = {MUST_MATCH(value)};
    return file_agree(file, error, pair, 2) ?: agreement_check_match(pair, argument);
}
