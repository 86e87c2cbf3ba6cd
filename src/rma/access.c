/* Checking an operation's arguments, before any memory changes. */
#include "rma/access.h"

#include "data/numbers.h"

#include <inttypes.h>

/* From the lowest byte of a non-empty target buffer to its highest. */
static int find_span(const struct target *target, struct remote remote, struct span *span) {
    const struct datatype *type = remote.type;
    int128 reach = (int128)(remote.count - 1) * type->extent;
    int128 first =
        (int128)remote.disp * target->disp_unit + type->true_lb + (reach < 0 ? reach : 0);
    int128 bytes = (reach < 0 ? -reach : reach) + type->true_extent;
    if (first != (int64_t)first || bytes > INT64_MAX)
        return error_new(MPI_ERR_RMA_RANGE,
                         "target_disp is %" PRId64 " and target_count is %" PRId64
                         ", which is beyond any window",
                         remote.disp, remote.count);
    *span = (struct span){target->address + (uint64_t)first, (int64_t)bytes};
    return MPI_SUCCESS;
}

/* Fills in the target's side. Leaves the target NULL if there is nothing to do. */
static int aim(struct transfer *transfer, struct window *window, struct remote remote,
               bool is_whole) {
    transfer->window = window;
    transfer->target = NULL;
    int error = window_check_rank(window, "target_rank", remote.rank);
    if (error || remote.rank == MPI_PROC_NULL) return error;
    struct target *target = window_target(window, remote.rank);
    if (!window_may_access(window, target))
        return error_new(MPI_ERR_RMA_SYNC,
                         "no epoch is open for target rank %d; call MPI_Win_fence, MPI_Win_start, "
                         "MPI_Win_lock or MPI_Win_lock_all first",
                         remote.rank);
    if (!remote.count || !remote.type->size) return MPI_SUCCESS;
    struct span span;
    error = find_span(target, remote, &span);
    if (error) return error;
    uint64_t base = target->address + (uint64_t)remote.disp * (uint64_t)target->disp_unit;
    transfer->target = target;
    transfer->remote = (struct buffer){(void *)base, remote.count, remote.type};
    return transfer_check_range(transfer, span, is_whole);
}

static int measure(struct remote remote, int64_t *bytes) {
    if (!__builtin_mul_overflow(remote.count, remote.type->size, bytes)) return MPI_SUCCESS;
    return error_new(MPI_ERR_COUNT, "target_count is %" PRId64 ", which is beyond any window",
                     remote.count);
}

static int check_fits(struct remote remote, const char *from, int64_t bytes, const char *to,
                      int64_t room) {
    if (bytes <= room || remote.rank == MPI_PROC_NULL) return MPI_SUCCESS;
    return error_new(MPI_ERR_TRUNCATE,
                     "the %s buffer has %" PRId64 " bytes, but the %s buffer holds %" PRId64
                     " bytes",
                     from, bytes, to, room);
}

NOINLINE int access_copy_slowly(struct window *window, struct remote remote, struct buffer origin,
                                bool is_get) {
    int64_t near = buffer_bytes(&origin), far;
    struct transfer transfer;
    transfer.operand = transfer.result = origin;
    int error = measure(remote, &far);
    if (!error)
        error = is_get ? check_fits(remote, "target", far, "origin", near)
                       : check_fits(remote, "origin", near, "target", far);
    if (!error) error = aim(&transfer, window, remote, near >= far);
    if (error || !transfer.target) return error;
    struct effect effect = {.op = is_get ? OP_NO_OP : OP_REPLACE, .fetches = is_get};
    return transfer_run(&transfer, effect, 0, min64(near, far));
}

static int check_op(struct op *op, struct remote remote, bool fetches) {
    struct datatype *type = remote.type;
    if (op->code == OP_USER || (op->code == OP_NO_OP && !fetches))
        return error_new(MPI_ERR_OP, "op is %s, which this call does not take", op_label(op));
    if (!remote.count || !type->size) return MPI_SUCCESS;
    if (!type->basic)
        return error_new(MPI_ERR_TYPE, "target_datatype is not made of one predefined type");
    struct reduction reduction;
    return op->code >= OP_REPLACE ? MPI_SUCCESS : reduction_init(&reduction, op, type);
}

/* Types that are stored alike, such as MPI_INT and MPI_INT32_T, count as the same. */
static int check_elements(const char *argument, const struct buffer *buffer, struct remote remote) {
    if (!buffer->type || !buffer_bytes(buffer) || !remote.count || !remote.type->size)
        return MPI_SUCCESS;
    const struct datatype *own = buffer->type->basic, *wanted = remote.type->basic;
    if (own) {
        struct effect a = effect_on_elements(0, own, false),
                      b = effect_on_elements(0, wanted, false);
        if (a.format == b.format && a.index_format == b.index_format) return MPI_SUCCESS;
    }
    return error_new(MPI_ERR_TYPE, "%s is made of %s, but target_datatype of %s", argument,
                     own ? datatype_label(own) : "several types", datatype_label(wanted));
}

/* Under an exclusive lock nobody else is about, so whole vectors can be combined in place. */
static bool accumulate_alone(struct window *window, struct remote remote, struct op *op,
                             struct buffer origin) {
    struct reduction reduction;
    if (remote.type->basic != remote.type || op->code >= OP_REPLACE || origin.type != remote.type ||
        origin.count != remote.count || threads_active())
        return false;
    char *memory = access_find(window, remote, buffer_bytes(&origin));
    return memory && window->targets[remote.rank].epoch == EPOCH_EXCLUSIVE &&
           !reduction_init(&reduction, op, remote.type) &&
           !reduction_apply(&reduction, memory, memory, origin.base, buffer_bytes(&origin));
}

NOINLINE int access_accumulate_slowly(struct window *window, struct remote remote, struct op *op,
                                      struct buffer origin, struct buffer result) {
    if (!result.type && accumulate_alone(window, remote, op, origin)) return MPI_SUCCESS;
    if (op->code == OP_NO_OP) origin = (struct buffer){0};
    int64_t given = origin.type ? buffer_bytes(&origin) : 0, far;
    bool fetches = result.type;
    struct transfer transfer;
    transfer.operand = origin;
    transfer.result = result;
    int error = measure(remote, &far);
    if (!error) error = check_op(op, remote, fetches);
    if (!error) error = check_elements("origin_datatype", &origin, remote);
    if (!error) error = check_elements("result_datatype", &result, remote);
    if (!error) error = check_fits(remote, "origin", given, "target", far);
    if (!error && fetches)
        error = check_fits(remote, "target", far, "result", buffer_bytes(&result));
    if (!error) error = aim(&transfer, window, remote, !origin.type || given == far);
    if (error || !transfer.target) return error;
    struct effect effect = effect_on_elements(op->code, remote.type->basic, fetches);
    error = transfer_run(&transfer, effect, 0, given);
    effect.op = OP_NO_OP; /* elements for which there is no operand are only fetched */
    return error || !fetches ? error : transfer_run(&transfer, effect, given, far);
}

int access_swap(struct window *window, struct remote remote, struct buffer value,
                struct buffer expected, struct buffer result) {
    struct datatype *type = remote.type;
    if (type->basic != type || type->format > FORMAT_LOGICAL128)
        return error_new(MPI_ERR_TYPE,
                         "datatype is %s, but must be a predefined integer, logical or byte type",
                         datatype_label(type));
    char operand[2 * sizeof(int128)];
    buffer_pack(&value, 0, operand, type->size);
    buffer_pack(&expected, 0, operand + type->size, type->size);
    if (likely(result.type == type && access_word(window, remote, OP_SWAP, operand, result.base)))
        return MPI_SUCCESS;
    struct transfer transfer;
    transfer.operand = (struct buffer){operand, 2, type};
    transfer.result = result;
    int error = aim(&transfer, window, remote, true);
    if (error || !transfer.target) return error;
    return transfer_run(&transfer, effect_on_elements(OP_SWAP, type, true), 0, type->size);
}

int access_track(struct window *window, int rank, struct request **request) {
    static const struct request_type one_sided = {.interrupt = am_interrupt, .may_abandon = true};
    int error = request_create(&one_sided, window->comm, request);
    if (error) return error;
    struct target *target =
        rank == MPI_PROC_NULL ? window_self(window) : window_target(window, rank);
    am_track(window, target, *request);
    epoch_order_memory(COMPLETE_AT_ORIGIN);
    epoch_attend(window);
    return MPI_SUCCESS;
}
