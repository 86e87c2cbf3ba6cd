/* Cartesian topologies. Ranks count through the last dimension fastest. */
#include "base/error.h"
#include "comm/construct/construct.h"
#include "comm/topology/topologies.h"

static int64_t wrap(int64_t coordinate, int extent) {
    return (coordinate % extent + extent) % extent;
}

/* The rank `distance` away along a dimension in which neighbours are `stride` ranks apart. */
static int step(const struct grid *grid, int rank, int dimension, int stride, int64_t distance) {
    int extent = grid->extents[dimension], from = rank / stride % extent;
    int64_t to = grid->periods[dimension] ? wrap(from + distance, extent) : from + distance;
    return to >= 0 && to < extent ? rank + (int)(to - from) * stride : MPI_PROC_NULL;
}

static void find_neighbors(struct grid *grid, int rank) {
    struct topology *base = &grid->base;
    base->source_count = base->destination_count = 2 * grid->dimension_count;
    int *neighbor = grid->periods + grid->dimension_count + base->source_count;
    for (int i = grid->dimension_count - 1, stride = 1; i >= 0; stride *= grid->extents[i--]) {
        *--neighbor = step(grid, rank, i, stride, 1);
        *--neighbor = step(grid, rank, i, stride, -1);
    }
    base->sources = base->destinations = neighbor;
}

/* Gives `comm` a grid of the dimensions for which `is_kept` holds, or of all if that is NULL. */
static int attach_grid(struct comm *comm, int count, const int *extents, const int *periods,
                       const int *is_kept) {
    struct grid *grid = topology_allocate(MPI_CART, sizeof *grid, 4 * (int64_t)count);
    if (!grid) return error_no_memory("a topology");
    grid->extents = grid->storage;
    grid->periods = grid->storage + count;
    for (int i = 0; i < count; i++) {
        if (is_kept && !is_kept[i]) continue;
        grid->extents[grid->dimension_count] = extents[i];
        grid->periods[grid->dimension_count++] = periods[i] != 0;
    }
    find_neighbors(grid, comm->rank);
    comm->topology = &grid->base.object;
    return MPI_SUCCESS;
}

int grid_map(const struct comm *comm, int dimension_count, const int *extents, int *rank) {
    double size = 1; /* exact while it is within the communicator's, and never wraps */
    for (int i = 0; i < dimension_count; i++) {
        if (extents[i] <= 0)
            return error_new(MPI_ERR_DIMS, "dims[%d] is %d, but must be positive", i, extents[i]);
        size *= extents[i];
    }
    if (size > comm->size)
        return error_new(MPI_ERR_DIMS, "dims makes a grid of %.15g ranks, but %s has only %d", size,
                         comm_label(comm), comm->size);
    *rank = comm->rank < size ? comm->rank : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

int grid_create(struct comm *parent, int dimension_count, const int *extents, const int *periods,
                struct comm **comm) {
    struct comm *made = NULL;
    int rank, error = grid_map(parent, dimension_count, extents, &rank);
    if (!error) error = comm_split(parent, rank == MPI_UNDEFINED ? MPI_UNDEFINED : 0, rank, &made);
    if (made) error = attach_grid(made, dimension_count, extents, periods, NULL);
    return comm_finish(made, error, comm);
}

int grid_slice(struct comm *parent, const int *is_kept, struct comm **comm) {
    const struct grid *grid = comm_grid(parent);
    int color = 0;
    for (int i = grid->dimension_count - 1, rest = parent->rank; i >= 0; rest /= grid->extents[i--])
        if (!is_kept[i]) color = color * grid->extents[i] + rest % grid->extents[i];
    struct comm *made = NULL;
    int error = comm_split(parent, color, parent->rank, &made);
    if (made)
        error = attach_grid(made, grid->dimension_count, grid->extents, grid->periods, is_kept);
    return comm_finish(made, error, comm);
}

int grid_coordinates(const struct comm *comm, int rank, int room, int *coordinates) {
    const struct grid *grid = comm_grid(comm);
    if (room < grid->dimension_count)
        return error_new(MPI_ERR_ARG, "maxdims is %d, but the grid has %d dimensions", room,
                         grid->dimension_count);
    for (int i = grid->dimension_count - 1; i >= 0; rank /= grid->extents[i--])
        coordinates[i] = rank % grid->extents[i];
    return MPI_SUCCESS;
}

int grid_rank(const struct comm *comm, const int *coordinates, int *rank) {
    const struct grid *grid = comm_grid(comm);
    int found = 0;
    for (int i = 0; i < grid->dimension_count; i++) {
        int extent = grid->extents[i], wrapped = (int)wrap(coordinates[i], extent);
        if (wrapped != coordinates[i] && !grid->periods[i])
            return error_new(MPI_ERR_ARG,
                             "coords[%d] is %d, but that dimension has 0 to %d and is not periodic",
                             i, coordinates[i], extent - 1);
        found = found * extent + wrapped;
    }
    *rank = found;
    return MPI_SUCCESS;
}

int grid_shift(const struct comm *comm, int dimension, int distance, int *source,
               int *destination) {
    const struct grid *grid = comm_grid(comm);
    if (dimension < 0 || dimension >= grid->dimension_count)
        return error_new(MPI_ERR_ARG, "direction is %d, but the grid has %d dimensions", dimension,
                         grid->dimension_count);
    int stride = 1;
    for (int i = dimension + 1; i < grid->dimension_count; i++) stride *= grid->extents[i];
    *source = step(grid, comm->rank, dimension, stride, -(int64_t)distance);
    *destination = step(grid, comm->rank, dimension, stride, distance);
    return MPI_SUCCESS;
}
