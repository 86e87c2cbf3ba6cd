#include "coll/offload/parcel.h"

#include "base/error.h"
#include "base/hash.h"
#include "coll/offload/offload.h"

#include <stdlib.h>
#include <string.h>

static bool is_logical(enum op_code op) { return op >= OP_LAND && op <= OP_LXOR; }
static bool is_arithmetic(enum op_code op) { return op <= OP_MAX; }

bool offload_suits(const struct reduction *reduction) {
    if (!reduction->op) return true;
    if (reduction->op->code > OP_LXOR || !reduction_is_exact(reduction)) return false;
    enum format format = reduction->type->basic->format;
    return !is_arithmetic(reduction->op->code) ||
           (format_is_integer(format) && format != FORMAT_INT128);
}

/* Whatever treats all bits alike goes as whole words, which every switch has. So do the logical
 * operations, once their operands are 0 or 1. A barrier reduces only the guard. */
static struct library_call describe(const struct coll_call *call, int64_t padded_bytes) {
    struct library_call wire = {call->kind == COLL_BARRIER ? COLL_ALLREDUCE : call->kind, OP_BOR,
                                FORMAT_UINT64, .count = padded_bytes / (int64_t)sizeof(uint64_t),
                                .root = call->root};
    if (!call->reduction.op) return wire;
    wire.op = call->reduction.op->code;
    if (is_logical(wire.op)) wire.op += OP_BAND - OP_LAND;
    if (!is_arithmetic(wire.op)) return wire;
    wire.format = call->reduction.type->basic->format;
    wire.count = padded_bytes / call->reduction.unit;
    return wire;
}

static struct guard guard_of(uint64_t digest) { return (struct guard){{digest, ~digest}}; }

/* What the operation makes of so many equal guards. */
static struct guard combine(const struct parcel *parcel, struct guard one, int count) {
    enum op_code op = parcel->call.op;
    if (op == OP_BXOR && count % 2 == 0) return (struct guard){{0, 0}};
    if (count == 1 || (op != OP_SUM && op != OP_PROD)) return one;
    const struct reduction *reduction = &parcel->run->call->reduction;
    struct guard result = combine(parcel, one, count / 2);
    reduction_apply(reduction, &result, &result, &result, sizeof result);
    if (count % 2) reduction_apply(reduction, &result, &result, &one, sizeof result);
    return result;
}

static void copy_in(struct parcel *parcel, const struct buffer *input) {
    const struct reduction *given = &parcel->run->call->reduction;
    const char *start = buffer_start(input);
    struct reduction to_truth;
    if (given->op && is_logical(given->op->code) &&
        !reduction_init(&to_truth, handle_lookup((handle_t)MPI_LOR, HANDLE_OP), given->type))
        reduction_apply(&to_truth, parcel->data, start, start, parcel->bytes);
    else
        memcpy(parcel->data, start, (size_t)parcel->bytes);
}

struct parcel *parcel_pack(struct team_run *run, int me, int size) {
    const struct coll_call *call = run->call;
    const struct buffer *input =
        call->kind == COLL_BCAST ? &call->receive.first : &call->send.first;
    int64_t bytes = input->type ? buffer_bytes(input) : 0, words = divide_up(bytes, 8);
    struct parcel *parcel = malloc(sizeof *parcel + (size_t)words * 8);
    if (!parcel) return NULL;
    *parcel = (struct parcel){
        .run = run, describe(call, (int64_t)sizeof(struct guard) + words * 8), .bytes = bytes};
    parcel->call.data = &parcel->guard;
    parcel->call.is_root = me == call->root;
    if (words) parcel->data[words - 1] = 0;

    uint64_t digest = hash_number(
        hash_number(hash_number(0, (uint64_t)run->position), (uint64_t)run->signature.name),
        (uint64_t)run->signature.bytes);
    parcel->expected = combine(parcel, guard_of(digest), size);
    if (call->kind == COLL_BCAST && !parcel->call.is_root) return parcel;
    /* Two failures must not cancel out. */
    bool has_failed = run->signature.bytes == SIGNATURE_FAILED;
    parcel->guard = guard_of(has_failed ? hash_number(digest, (uint64_t)me) : digest);
    if (bytes) copy_in(parcel, input);
    return parcel;
}

int parcel_unpack(const struct parcel *parcel) {
    const struct coll_call *call = parcel->run->call;
    if (coll_traits[call->kind].rooted && parcel->call.is_root == (call->kind == COLL_BCAST))
        return MPI_SUCCESS;
    if (memcmp(&parcel->guard, &parcel->expected, sizeof parcel->guard) != 0) {
        struct wait_description ours = {0};
        signature_describe(parcel->run->signature, &ours);
        return error_new(MPI_ERR_OTHER,
                         "this rank called %s, but on another host the call differed or failed; "
                         "without offload in the selection table, Tutti can say more",
                         ours.text);
    }
    if (parcel->bytes)
        memcpy(buffer_start(&call->receive.first), parcel->data, (size_t)parcel->bytes);
    return MPI_SUCCESS;
}
