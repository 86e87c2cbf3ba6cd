#include "rma/transfer.h"

#include "data/gpu/device_type.h"
#include "rma/active_message.h"
#include "rma/gate.h"

/* The lane stays locked for each system call, so other threads wait no longer than this takes. */
enum { KERNEL_COPY_LIMIT = MIB };

static bool needs_packing(const struct buffer *buffer) {
    return buffer->type && !buffer_is_dense(buffer);
}

static char *place_in(const struct buffer *buffer, int64_t position, char *room) {
    return needs_packing(buffer) ? room : address_add(buffer_start(buffer), position);
}

/* Does the next piece without the target's help. Fails if the kernel refuses. */
static bool apply_next(struct transfer *transfer, struct link *link) {
    _Alignas(CACHE_LINE) char operand_room[PIECE_BYTES], result_room[PIECE_BYTES];
    struct effect effect = transfer->update.effect;
    const struct buffer *operand = &transfer->operand, *result = &transfer->result;
    int64_t at = transfer->position;
    bool needs_room = effect.format || needs_packing(operand) || needs_packing(result);
    struct piece piece;
    piece_cut(&piece, &transfer->remote, at,
              min64(transfer->end - at, needs_room ? PIECE_BYTES : KERNEL_COPY_LIMIT),
              transfer->update.unit);
    char *given = effect.op == OP_NO_OP ? NULL : place_in(operand, at, operand_room);
    char *fetched = effect.fetches ? place_in(result, at, result_room) : NULL;
    if (given == operand_room) buffer_pack(operand, at, given, piece.bytes);
    if (!update_apply(&transfer->update, &piece, transfer->target, link, given, fetched))
        return false;
    if (fetched == result_room) buffer_unpack(result, at, fetched, piece.bytes);
    transfer->position += piece.bytes;
    return true;
}

/* In a dynamic window, one buffer may lie in several kinds of memory, and then goes run by run. */
static bool take_device_type(const struct transfer *transfer, struct buffer *memory) {
    return (transfer->window->flavor != MPI_WIN_FLAVOR_DYNAMIC || buffer_is_dense(memory)) &&
           !datatype_for_device(memory->type, &memory->type);
}

static void run_mapped(struct transfer *transfer) {
    struct effect effect = transfer->update.effect;
    struct buffer memory = transfer->remote;
    if (!effect.format &&
        (likely(!transfer->target->is_on_gpu) || take_device_type(transfer, &memory))) {
        memory.base = target_memory(transfer->target, (uintptr_t)memory.base);
        return buffer_copy(effect.fetches ? &transfer->result : &memory,
                           effect.fetches ? &memory : &transfer->operand, transfer->end);
    }
    /* With nobody else about, whole vectors can be combined in place. */
    if (transfer->target->epoch == EPOCH_EXCLUSIVE && !threads_active())
        transfer->update.allows_cpu_atomics = false;
    while (transfer->position < transfer->end) apply_next(transfer, NULL);
}

static bool apply_through_kernel(struct transfer *transfer) {
    struct window *window = transfer->window;
    struct link *link = active_link(window->comm->lane, transfer->target->process);
    bool is_done = gate_enter(window, transfer->target) && apply_next(transfer, link);
    gate_leave(window);
    return is_done;
}

/* A refusal is for good, so that no later accumulate overtakes one that went as a message. */
static int run_remote(struct transfer *transfer) {
    struct target *target = transfer->target;
    struct lane *lane = transfer->window->comm->lane;
    int error = MPI_SUCCESS;
    for (bool is_first = true; !error && transfer->position < transfer->end; is_first = false) {
        lane_lock(lane);
        if (target->route == ROUTE_MESSAGES)
            error = am_next_piece(transfer);
        else if (is_first)
            am_while_attentive(transfer);
        else if (!apply_through_kernel(transfer))
            target->route = ROUTE_MESSAGES;
        lane_unlock(lane);
    }
    return error;
}

int transfer_run(struct transfer *transfer, struct effect effect, int64_t from, int64_t to) {
    if (from == to) return MPI_SUCCESS;
    transfer->position = from;
    transfer->end = to;
    if (!update_init(&transfer->update, effect, transfer->window))
        return error_new(MPI_ERR_TYPE, "one-sided calls cannot update elements of this type");
    if (transfer->target->route != ROUTE_MAPPED) return run_remote(transfer);
    run_mapped(transfer);
    return MPI_SUCCESS;
}

/* The target checks each piece before it applies it, which is too late for the pieces before. So
 * a longer transfer is first rehearsed. */
static int check_by_asking(struct transfer *transfer, bool is_whole) {
    int64_t bytes = buffer_bytes(&transfer->remote);
    if (is_whole && buffer_is_dense(&transfer->remote) && bytes <= PIECE_BYTES / 2)
        return MPI_SUCCESS;
    int error = transfer_run(transfer, (struct effect){.op = OP_NO_OP}, 0, bytes);
    return error ? error : am_await(transfer->window, transfer->target, COMPLETE_AT_TARGET);
}

int transfer_check_range(struct transfer *transfer, struct span span, bool is_whole) {
    const struct window *window = transfer->window;
    const struct target *target = transfer->target;
    bool is_dynamic = window->flavor == MPI_WIN_FLAVOR_DYNAMIC;
    if (is_dynamic && !target->control) return check_by_asking(transfer, is_whole);
    if (target_exposes(target, span)) return MPI_SUCCESS;
    if (!is_dynamic) return window_refuse_span(window, target, span);
    /* A datatype's gaps need not be attached. */
    struct piece piece;
    for (int64_t at = 0, end = buffer_bytes(&transfer->remote); at < end; at += piece.bytes) {
        piece_cut(&piece, &transfer->remote, at, end - at, 1);
        const struct iovec *stray = piece_find_stray(&piece, target);
        if (stray) return window_refuse_span(window, target, span_of_run(*stray));
    }
    return MPI_SUCCESS;
}
