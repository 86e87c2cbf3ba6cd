/* Turns a trial into its MPI call. What is not significant on a rank is given as nonsense. */
#include "coll/trial.h"

static void set_number(void *array, bool is_wide, int index, int64_t value) {
    if (is_wide)
        ((int64_t *)array)[index] = value;
    else
        ((int *)array)[index] = (int)value;
}

static void make_arrays(const struct trial *trial, struct side *side) {
    bool is_sliced = trial->traits & SLICED, is_wide = trial->is_large_count;
    int count = is_sliced ? trial->arena->size : side->block_count;
    if (!side->memory || side->counts) return;
    side->counts = allocate(count, sizeof(int64_t));
    side->displacements = allocate(count, sizeof(int64_t));
    side->types = allocate(count, sizeof(MPI_Datatype));
    for (int i = 0; i < count; i++) {
        const struct block *block = &side->blocks[i];
        set_number(side->counts, is_wide, i,
                   is_sliced ? trial->cuts[i + 1] - trial->cuts[i] : block->count);
        if (is_sliced) continue;
        set_number(side->displacements, is_wide || trial->kind == NEIGHBOR_ALLTOALLW, i,
                   block->displacement);
        side->types[i] = block->shape->type;
    }
}

static void *base_of(const struct trial *trial, const struct side *side) {
    if (side->memory) return side->memory + side->base;
    bool may_be_in_place = trial_is_root(trial) || !(trial->traits & (FROM_ROOT | TO_ROOT));
    return trial->is_in_place && may_be_in_place ? MPI_IN_PLACE : NULL;
}

static int count_of(const struct side *side) {
    return side->blocks->shape ? (int)side->blocks->count : -1;
}

static MPI_Datatype type_of(const struct side *side) {
    return side->blocks->shape ? side->blocks->shape->type : MPI_DATATYPE_NULL;
}

#define SINGLE(side) base_of(trial, side), count_of(side), type_of(side)
#define V(side) base_of(trial, side), (side)->counts, (side)->displacements, type_of(side)
#define W(side) base_of(trial, side), (side)->counts, (side)->displacements, (side)->types
#define REDUCED(count)                                                                             \
    base_of(trial, send), base_of(trial, receive), count, type_of(send),                           \
        operation_handle(trial->operation)

#define CALL_FORM(Name, name, suffix, ...)                                                         \
    (trial->form == BLOCKING ? MPI_##Name##suffix(__VA_ARGS__)                                     \
     : trial->form == NONBLOCKING                                                                  \
         ? MPI_I##name##suffix(__VA_ARGS__, &trial->request)                                       \
         : MPI_##Name##_init##suffix(__VA_ARGS__, MPI_INFO_NULL, &trial->request))

#define CALL(Name, name, ...)                                                                      \
    (trial->is_large_count ? CALL_FORM(Name, name, _c, __VA_ARGS__, comm)                          \
                           : CALL_FORM(Name, name, , __VA_ARGS__, comm))

void trial_call(struct trial *trial) {
    struct side *send = &trial->send, *receive = &trial->receive;
    MPI_Comm comm = trial->arena->comm;
    int root = trial_root_argument(trial);
    make_arrays(trial, send);
    make_arrays(trial, receive);
    switch (trial->kind) {
    case BARRIER: CALL_FORM(Barrier, barrier, , comm); break;
    case BCAST: CALL(Bcast, bcast, SINGLE(send->memory ? send : receive), root); break;
    case GATHER: CALL(Gather, gather, SINGLE(send), SINGLE(receive), root); break;
    case GATHERV: CALL(Gatherv, gatherv, SINGLE(send), V(receive), root); break;
    case SCATTER: CALL(Scatter, scatter, SINGLE(send), SINGLE(receive), root); break;
    case SCATTERV: CALL(Scatterv, scatterv, V(send), SINGLE(receive), root); break;
    case ALLGATHER: CALL(Allgather, allgather, SINGLE(send), SINGLE(receive)); break;
    case ALLGATHERV: CALL(Allgatherv, allgatherv, SINGLE(send), V(receive)); break;
    case ALLTOALL: CALL(Alltoall, alltoall, SINGLE(send), SINGLE(receive)); break;
    case ALLTOALLV: CALL(Alltoallv, alltoallv, V(send), V(receive)); break;
    case ALLTOALLW: CALL(Alltoallw, alltoallw, W(send), W(receive)); break;
    case REDUCE: CALL(Reduce, reduce, REDUCED(count_of(send)), root); break;
    case ALLREDUCE: CALL(Allreduce, allreduce, REDUCED(count_of(send))); break;
    case REDUCE_SCATTER: CALL(Reduce_scatter, reduce_scatter, REDUCED(receive->counts)); break;
    case REDUCE_SCATTER_BLOCK:
        CALL(Reduce_scatter_block, reduce_scatter_block, REDUCED((int)trial->cuts[1]));
        break;
    case SCAN: CALL(Scan, scan, REDUCED(count_of(send))); break;
    case EXSCAN: CALL(Exscan, exscan, REDUCED(count_of(send))); break;
    case NEIGHBOR_ALLGATHER:
        CALL(Neighbor_allgather, neighbor_allgather, SINGLE(send), SINGLE(receive));
        break;
    case NEIGHBOR_ALLGATHERV:
        CALL(Neighbor_allgatherv, neighbor_allgatherv, SINGLE(send), V(receive));
        break;
    case NEIGHBOR_ALLTOALL:
        CALL(Neighbor_alltoall, neighbor_alltoall, SINGLE(send), SINGLE(receive));
        break;
    case NEIGHBOR_ALLTOALLV:
        CALL(Neighbor_alltoallv, neighbor_alltoallv, V(send), V(receive));
        break;
    default: CALL(Neighbor_alltoallw, neighbor_alltoallw, W(send), W(receive));
    }
}
