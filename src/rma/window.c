/* What a program can ask about a window. */
#include "rma/window.h"

int window_check_rank(const struct window *window, const char *argument, int rank) {
    if (likely((unsigned)rank < (unsigned)window->size) || rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    return error_new(MPI_ERR_RANK, "%s is %d, but the window has ranks 0 to %d", argument, rank,
                     window->size - 1);
}

bool window_is_predefined_key(int key) { return key >= MPI_WIN_BASE && key <= MPI_WIN_MODEL; }

void *window_predefined_attribute(struct window *window, int key) {
    static const int model = MPI_WIN_UNIFIED;
    switch (key) {
    case MPI_WIN_BASE: return window_self(window)->memory;
    case MPI_WIN_SIZE: return &window_self(window)->size;
    case MPI_WIN_DISP_UNIT: return &window->disp_unit_attribute;
    case MPI_WIN_CREATE_FLAVOR: return &window->flavor;
    default: return (void *)&model;
    }
}

/* The lowest rank of this host that gave any memory, whether or not this rank can reach it. */
static int first_rank_with_memory(const struct window *window) {
    for (int rank = 0; rank < window->size; rank++)
        if (window->targets[rank].control && window->targets[rank].size) return rank;
    return window->targets->control ? 0 : window->comm->rank;
}

int window_query_shared(struct window *window, int rank, int64_t *size, int64_t *disp_unit,
                        void **base) {
    if (window->flavor == MPI_WIN_FLAVOR_DYNAMIC)
        return error_new(MPI_ERR_RMA_FLAVOR, "a dynamic window has no memory to share");
    const struct target *target =
        &window->targets[rank == MPI_PROC_NULL ? first_rank_with_memory(window) : rank];
    *size = target->mapped_size;
    *disp_unit = target->disp_unit;
    *base = target->is_on_gpu ? NULL : target->memory;
    return MPI_SUCCESS;
}
