/* From the arguments of a collective's entry point to a struct coll_call. It all inlines, and the
 * kind is a constant, so each entry point keeps only its own case. */
#pragma once

#include "api/arguments.h"
#include "check/collectives.h"
#include "coll/coll.h"
#include "core/topology.h"

/* A buffer argument with its counts and types. Zero if it is not significant, or MPI_IN_PLACE. */
struct side {
    struct buffer first;
    struct varying_blocks varying;
};

static inline bool is_in_place(const void *buffer, const struct comm *comm) {
    return buffer == MPI_IN_PLACE && !comm_is_inter(comm);
}

static inline bool is_root(int root, const struct comm *comm) {
    return root == (comm_is_inter(comm) ? MPI_ROOT : comm->rank);
}

/* Whether a rank's own block of a rooted collective is given by `buffer`. */
static inline bool gives_block(const void *buffer, int root, const struct comm *comm) {
    return root >= 0 && !(is_in_place(buffer, comm) && root == comm->rank);
}

static inline int check_root(int root, const struct comm *comm) {
    if (unlikely(comm_is_inter(comm)) && (root == MPI_ROOT || root == MPI_PROC_NULL))
        return MPI_SUCCESS;
    return check_peer("root", root, comm, MPI_ERR_ROOT);
}

static inline int check_scannable(const struct comm *comm) {
    if (likely(!comm_is_inter(comm))) return MPI_SUCCESS;
    return error_new(MPI_ERR_COMM, "%s is an intercommunicator, which has no scans",
                     comm_label(comm));
}

static inline int check_has_neighbors(const struct comm *comm) {
    if (likely(comm->topology)) return MPI_SUCCESS;
    return error_new(MPI_ERR_TOPOLOGY, "%s has no topology, and so no neighbours",
                     comm_label(comm));
}

static inline int count_filled_blocks(struct integers counts, int blocks) {
    int filled = 0;
    for (int i = 0; i < blocks; i++) filled += integers_at(counts, i) != 0;
    return filled;
}

/* Checks the buffer of a v or w form, and gives it device datatypes as convert_buffer does. */
int check_varying_side(const char *name, struct side *side, int blocks);

/* The same for the output of a reduce-scatter, which holds `count` elements. */
static inline int check_share(const char *name, struct side *side, int64_t count) {
    side->first.count = count;
    return convert_buffer(name, side->first, &side->first);
}

/* A block with no elements needs no valid type. The caller frees *types, also after an error. */
int convert_block_types(const char *name, const MPI_Datatype *handles, struct integers counts,
                        int blocks, struct datatype ***types);

/* Checks a reduce-scatter's counts, and lays its blocks end to end. The caller frees the
 * displacements, also after an error. */
int convert_shares(const char *name, struct integers counts, int blocks,
                   struct varying_blocks *shares);

COLD int refuse_alias(bool allows_in_place);
COLD int refuse_own_block(int64_t sent, int64_t received);

static ALWAYS_INLINE struct blocks blocks_of(const struct side *side, bool may_vary) {
    if (!side) return (struct blocks){0};
    return (struct blocks){side->first,
                           may_vary && side->varying.counts.values ? &side->varying : NULL};
}

/* Describes the missing side by the other. */
static ALWAYS_INLINE void resolve_in_place(struct coll_call *call, const struct comm *comm) {
    const struct coll_traits *traits = &coll_traits[call->kind];
    call->in_place = true;
    if (traits->scatters && traits->rooted)
        call->receive.first = blocks_at(&call->send, comm->rank);
    else if (traits->gathers && !traits->scatters)
        call->send.first = blocks_at(&call->receive, comm->rank);
    else
        call->send = call->receive;
}

/* Different types may pick different bytes out of one buffer. */
static ALWAYS_INLINE bool is_aliased(struct buffer sent, struct buffer received) {
    return unlikely(sent.base == received.base) && sent.type == received.type &&
           buffer_bytes(&sent) && buffer_bytes(&received);
}

static ALWAYS_INLINE int check_sides(const struct coll_call *call, const struct comm *comm) {
    const struct coll_traits *traits = &coll_traits[call->kind];
    bool has_own_block = !coll_is_neighborly(call->kind) && !comm_is_inter(comm);
    bool is_regular = !call->send.varying && !call->receive.varying;
    if (is_regular && is_aliased(call->send.first, call->receive.first))
        return refuse_alias(has_own_block);
    if (!has_own_block) return MPI_SUCCESS;
    bool is_reduction = traits->reduces;
    struct buffer sent = blocks_at(&call->send, traits->scatters && !is_reduction ? comm->rank : 0);
    struct buffer received = blocks_at(&call->receive, traits->gathers ? comm->rank : 0);
    if (is_aliased(sent, received)) return refuse_alias(true);
    if (is_reduction || likely(buffer_bytes(&sent) == buffer_bytes(&received))) return MPI_SUCCESS;
    return refuse_own_block(buffer_bytes(&sent), buffer_bytes(&received));
}

/* Whether a rank that lacks one of its sides gave MPI_IN_PLACE for it. */
static ALWAYS_INLINE bool needs_both_sides(const struct coll_call *call, const struct comm *comm) {
    if (call->kind == COLL_BARRIER || call->kind == COLL_BCAST || comm_is_inter(comm)) return false;
    if (coll_is_neighborly(call->kind)) return false;
    if (call->kind == COLL_EXSCAN) return call->receive.first.type;
    return !coll_traits[call->kind].rooted || call->root == comm->rank;
}

/* A flag beside the form. */
enum { FORM_IS_CHECKED = 4 };

static ALWAYS_INLINE int submit(enum form form, struct coll_call *call, struct op *op,
                                struct comm *comm, struct request **request) {
    struct datatype *type =
        call->send.first.type ? call->send.first.type : call->receive.first.type;
    int error = op ? reduction_init(&call->reduction, op, type) : MPI_SUCCESS;
    if (error) return error;
    if (form & FORM_IS_CHECKED)
        return checked_coll_submit(form - FORM_IS_CHECKED, call, comm, request);
    if (form == FORM_BLOCKING) return coll_run(comm, call);
    return (form == FORM_PERSISTENT ? coll_prepare : coll_start)(comm, call, request);
}

/* `send`, `receive` and `op` are NULL if the collective has none. */
static ALWAYS_INLINE int collective(enum form form, enum coll_kind kind, const struct side *send,
                                    const struct side *receive, struct op *op, int root,
                                    struct comm *comm, struct request **request) {
    bool varies = coll_traits[kind].varies;
    struct coll_call call; /* field by field, since compilers clear this much with a slow loop */
    call.kind = kind;
    call.root = root;
    call.in_place = false;
    call.send = blocks_of(send, varies);
    call.receive = blocks_of(receive, varies);
    call.reduction = (struct reduction){0};
    int error = MPI_SUCCESS;
    if (call.send.first.type && call.receive.first.type)
        error = check_sides(&call, comm);
    else if (needs_both_sides(&call, comm))
        resolve_in_place(&call, comm);
    return error ? error : submit(form, &call, op, comm, request);
}

/* Its input has a block for each rank, though in place it is given as the output. */
static ALWAYS_INLINE int reduce_scatter(enum form form, const struct side *send,
                                        const struct side *receive, struct op *op,
                                        struct comm *comm, struct request **request) {
    bool varies = receive->varying.counts.values, in_place = !send->first.type;
    struct coll_call call = {
        varies ? COLL_REDUCE_SCATTER : COLL_REDUCE_SCATTER_BLOCK, .in_place = in_place,
        .send = blocks_of(in_place ? receive : send, true), .receive = {.first = receive->first}};
    if (varies) call.receive.first.count = integers_at(receive->varying.counts, comm->rank);
    int error = in_place ? MPI_SUCCESS : check_sides(&call, comm);
    return error ? error : submit(form, &call, op, comm, request);
}

/* The same two under --check, where they need not inline. */
__typeof__(collective) checked_collective;
__typeof__(reduce_scatter) checked_reduce_scatter;
