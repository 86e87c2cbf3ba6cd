#include "coll/signature.h"

#include "base/error.h"
#include "core/comm.h"

#include <inttypes.h>

_Static_assert(COLL_KIND_COUNT <= 1 << SIGNATURE_OP_SHIFT, "a name has room for the collective");
_Static_assert(SIGNATURE_ORDERED_OP < 1 << (SIGNATURE_ROOT_SHIFT - SIGNATURE_OP_SHIFT),
               "and the op");

static enum coll_kind kind_of(struct signature signature) {
    return signature.name % (1 << SIGNATURE_OP_SHIFT);
}

static int op_of(struct signature signature) {
    return signature.name % (1 << SIGNATURE_ROOT_SHIFT) >> SIGNATURE_OP_SHIFT;
}

static int root_of(struct signature signature) { return signature.name >> SIGNATURE_ROOT_SHIFT; }

static int digest_sizes(const struct blocks *blocks, int count) {
    uint64_t digest = 0;
    for (int i = 0; i < count; i++) {
        int64_t bytes = integers_at(blocks->varying->counts, i) * blocks->first.type->size;
        digest = (digest + (uint64_t)bytes) * GOLDEN_RATIO;
    }
    return (int)(digest / (UINT64_MAX / SIGNATURE_ROOT_LIMIT + 1));
}

/* An intercommunicator's two groups pass different roots, and may pass different sizes. */
struct signature signature_of(const struct coll_call *call, const struct comm *comm) {
    struct signature signature = {signature_name(call, 0), SIGNATURE_NO_SIZE};
    if (comm_is_inter(comm) && coll_traits[call->kind].rooted)
        signature.name = signature_name(call, SIGNATURE_ROOT_LIMIT - 1);
    if (comm_is_inter(comm) || coll_is_neighborly(call->kind)) return signature;
    int root = call->kind == COLL_ALLGATHERV       ? digest_sizes(&call->receive, comm->size)
               : call->kind == COLL_REDUCE_SCATTER ? digest_sizes(&call->send, comm->size)
                                                   : call->root;
    signature.name = signature_name(call, root);
    if (!coll_traits[call->kind].varies) signature.bytes = coll_bytes(call, comm);
    return signature;
}

static const char *op_text(int op) {
    if (op == SIGNATURE_ORDERED_OP) return "a non-commutative user-defined operation";
    return op == OP_USER ? "a commutative user-defined operation" : op_code_label(op);
}

void signature_describe(struct signature signature, struct wait_description *description) {
    if (kind_of(signature) >= COLL_KIND_COUNT)
        return description_add(description,
                               "an unknown collective"); /* the name came over the network */
    const struct coll_traits *traits = &coll_traits[kind_of(signature)];
    description_add(description, "%s", traits->name);
    if (signature.bytes >= 0 && kind_of(signature) != COLL_BARRIER)
        description_add(description, " of %" PRId64 " bytes", signature.bytes);
    if (traits->reduces) description_add(description, " by %s", op_text(op_of(signature)));
    if (traits->rooted && root_of(signature) != SIGNATURE_ROOT_LIMIT - 1)
        description_add(description, " with root %d", root_of(signature));
}

static int class_of_sizes(int64_t ours, int64_t theirs) {
    return theirs > ours ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT;
}

static int class_of(struct signature ours, struct signature theirs) {
    if (kind_of(ours) != kind_of(theirs)) return MPI_ERR_OTHER;
    if (op_of(ours) != op_of(theirs)) return MPI_ERR_OP;
    if (root_of(ours) == root_of(theirs)) return class_of_sizes(ours.bytes, theirs.bytes);
    return coll_traits[kind_of(ours)].rooted ? MPI_ERR_ROOT : MPI_ERR_COUNT;
}

int signature_mismatch(struct signature ours, struct signature theirs, process_t other) {
    if (theirs.bytes == SIGNATURE_FAILED)
        return error_new(MPI_ERR_OTHER, "the collective failed on world rank %d", (int)other);
    struct wait_description our_call = {0}, their_call = {0};
    signature_describe(ours, &our_call);
    signature_describe(theirs, &their_call);
    int class = class_of(ours, theirs);
    if (class == MPI_ERR_COUNT && ours.name != theirs.name)
        description_add(&their_call, " with different counts");
    return error_new(class, "this rank called %s, but world rank %d called %s", our_call.text,
                     (int)other, their_call.text);
}

int signature_size_mismatch(struct signature ours, int64_t expected, int64_t sent,
                            process_t other) {
    struct wait_description call = {0};
    signature_describe(ours, &call);
    return error_new(class_of_sizes(expected, sent),
                     "this rank called %s and expected %" PRId64
                     " bytes from world rank %d, but that rank sent %" PRId64,
                     call.text, expected, (int)other, sent);
}
