/* What the library and the program can ask about a window. */
#include "rma/window.h"

/* Under the lock, since an incoming message may name the target at the same time. */
void window_introduce(struct window *window, int rank) {
    struct target *target = &window->targets[rank];
    lane_lock(window->comm->lane);
    if (!target->is_known) {
        target->record = &window->records[placement_position(window->placement, rank)];
        target->address = target->record->address;
        target->size = target->record->size;
        target->disp_unit = target->record->disp_unit;
        target->route = ROUTE_MESSAGES;
        window_enlist(window, rank);
    }
    lane_unlock_unchanged(window->comm->lane);
}

void window_enlist(struct window *window, int rank) {
    struct target *target = &window->targets[rank];
    target->process = group_process(window->comm->group, rank);
    target->is_dynamic = window->flavor == MPI_WIN_FLAVOR_DYNAMIC;
    list_init(&target->lock_link);
    target->next_known = window->known;
    atomic_store_explicit(&window->known, target, memory_order_release);
    atomic_store_explicit(&target->is_known, true, memory_order_release);
}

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
    for (int seat = 0; seat < window->host_size; seat++)
        if (window_neighbor(window, seat)->size)
            return window_rank_of(window, window_neighbor(window, seat));
    return window->host == 0 ? 0 : window->comm->rank;
}

int window_query_shared(struct window *window, int rank, int64_t *size, int64_t *disp_unit,
                        void **base) {
    if (window->flavor == MPI_WIN_FLAVOR_DYNAMIC)
        return error_new(MPI_ERR_RMA_FLAVOR, "a dynamic window has no memory to share");
    const struct target *target =
        window_target(window, rank == MPI_PROC_NULL ? first_rank_with_memory(window) : rank);
    *size = target->mapped_size;
    *disp_unit = target->disp_unit;
    *base = target->is_on_gpu ? NULL : target->memory;
    return MPI_SUCCESS;
}
