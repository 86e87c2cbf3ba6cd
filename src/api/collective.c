#include "api/collective.h"

#include <stdio.h>

int check_varying_side(const char *name, struct side *side, int blocks) {
    const struct varying_blocks *varying = &side->varying;
    const struct blocks given = {side->first, varying};
    for (int i = 0; i < blocks; i++) {
        struct buffer block = blocks_at(&given, i);
        /* From MPI_BOTTOM, a displacement may be the block's address. */
        if (given.first.base == MPI_IN_PLACE) block.base = MPI_IN_PLACE;
        int error = convert_buffer(name, block, &block);
        if (error) return error;
        if (buffer_has_device_type(&block))
            *(varying->types ? &varying->types[i] : &side->first.type) = block.type;
    }
    return MPI_SUCCESS;
}

int convert_block_types(const char *name, const MPI_Datatype *handles, struct integers counts,
                        int blocks, struct datatype ***types) {
    int error = check_array(name, handles, blocks);
    if (error) return error;
    *types = (struct datatype **)calloc((size_t)blocks + 1, sizeof(struct datatype *));
    if (!*types) return error_no_memory(name);
    for (int i = 0; i < blocks; i++) {
        MPI_Datatype handle = integers_at(counts, i) ? handles[i] : MPI_BYTE;
        struct datatype *type = (*types)[i] = handle_lookup((handle_t)handle, HANDLE_DATATYPE);
        if (type && type->committed) continue;
        char element[64];
        snprintf(element, sizeof element, "%s[%d]", name, i);
        return check_committed(element, handle, type);
    }
    return MPI_SUCCESS;
}

int convert_shares(const char *name, struct integers counts, int blocks,
                   struct varying_blocks *shares) {
    int error = check_counts(name, counts, blocks);
    if (error) return error;
    int64_t *displacements = malloc((size_t)blocks * sizeof *displacements), total = 0;
    if (!displacements) return error_no_memory(name);
    *shares = (struct varying_blocks){counts, {displacements, true}, NULL};
    for (int i = 0; i < blocks; i++) {
        displacements[i] = total;
        if (__builtin_add_overflow(total, integers_at(counts, i), &total))
            return error_new(MPI_ERR_COUNT, "%s add up to more than 2^63", name);
    }
    return MPI_SUCCESS;
}

int refuse_alias(bool allows_in_place) {
    return error_new(MPI_ERR_BUFFER, "sendbuf and recvbuf overlap%s",
                     allows_in_place ? "; use MPI_IN_PLACE for that" : "");
}

int refuse_own_block(int64_t sent, int64_t received) {
    return error_new(sent > received ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT,
                     "this rank's own block has %" PRId64 " bytes as it is sent, but %" PRId64
                     " as it is received",
                     sent, received);
}

int checked_collective(enum form form, enum coll_kind kind, const struct side *send,
                       const struct side *receive, struct op *op, int root, struct comm *comm,
                       struct request **request) {
    return collective(form | FORM_IS_CHECKED, kind, send, receive, op, root, comm, request);
}

int checked_reduce_scatter(enum form form, const struct side *send, const struct side *receive,
                           struct op *op, struct comm *comm, struct request **request) {
    return reduce_scatter(form | FORM_IS_CHECKED, send, receive, op, comm, request);
}
