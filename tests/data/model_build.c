#include "model.h"

/* Calls a constructor or its _c twin, with `a` standing for the arguments in the twin's width. */
#define CONSTRUCT(constructor, ...)                                                                \
    if (model->large) {                                                                            \
        const MPI_Count *a = wide;                                                                 \
        constructor##_c(__VA_ARGS__, &type);                                                       \
    } else {                                                                                       \
        const int *a = narrow;                                                                     \
        constructor(__VA_ARGS__, &type);                                                           \
    }                                                                                              \
    break

static MPI_Datatype construct(const struct model *model, const MPI_Datatype *old) {
    const int64_t *wide = model->arguments;
    int narrow[MODEL_ARGUMENTS];
    for (int i = 0; i < MODEL_ARGUMENTS; i++) narrow[i] = (int)wide[i];
    int64_t n = wide[model->combiner == MPI_COMBINER_DARRAY ? 2 : 0];
    MPI_Datatype type = model->named;
    switch (model->combiner) {
    case MPI_COMBINER_DUP: MPI_Type_dup(*old, &type); break;
    case MPI_COMBINER_CONTIGUOUS: CONSTRUCT(MPI_Type_contiguous, a[0], *old);
    case MPI_COMBINER_VECTOR: CONSTRUCT(MPI_Type_vector, a[0], a[1], a[2], *old);
    case MPI_COMBINER_HVECTOR: CONSTRUCT(MPI_Type_create_hvector, a[0], a[1], a[2], *old);
    case MPI_COMBINER_INDEXED: CONSTRUCT(MPI_Type_indexed, a[0], a + 1, a + 1 + n, *old);
    case MPI_COMBINER_HINDEXED:
        CONSTRUCT(MPI_Type_create_hindexed, a[0], a + 1, wide + 1 + n, *old);
    case MPI_COMBINER_INDEXED_BLOCK:
        CONSTRUCT(MPI_Type_create_indexed_block, a[0], a[1], a + 2, *old);
    case MPI_COMBINER_HINDEXED_BLOCK:
        CONSTRUCT(MPI_Type_create_hindexed_block, a[0], a[1], wide + 2, *old);
    case MPI_COMBINER_STRUCT: CONSTRUCT(MPI_Type_create_struct, a[0], a + 1, wide + 1 + n, old);
    case MPI_COMBINER_RESIZED: CONSTRUCT(MPI_Type_create_resized, *old, a[0], a[1]);
    case MPI_COMBINER_SUBARRAY:
        CONSTRUCT(MPI_Type_create_subarray, narrow[0], a + 1, a + 1 + n, a + 1 + 2 * n,
                  narrow[1 + 3 * n], *old);
    case MPI_COMBINER_DARRAY:
        CONSTRUCT(MPI_Type_create_darray, narrow[0], narrow[1], narrow[2], a + 3, narrow + 3 + n,
                  narrow + 3 + 2 * n, narrow + 3 + 3 * n, narrow[3 + 4 * n], *old);
    default: break;
    }
    return type;
}

MPI_Datatype model_build(const struct model *model) {
    MPI_Datatype old[MODEL_BLOCKS] = {0};
    for (int i = 0; i < model->child_count; i++) old[i] = model_build(model->children[i]);
    MPI_Datatype type = construct(model, old);
    for (int i = 0; i < model->child_count; i++) type_discard(model->children[i], old[i]);
    return type;
}

void type_discard(const struct model *model, MPI_Datatype type) {
    if (model->combiner != MPI_COMBINER_NAMED) MPI_Type_free(&type);
}
