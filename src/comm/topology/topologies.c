#include "comm/topology/topologies.h"

#include "base/error.h"

#include <stdlib.h>

static void topology_destroy(struct object *object) { free(object); }

void *topology_allocate(int kind, size_t struct_bytes, int64_t integers) {
    struct topology *topology = calloc(1, struct_bytes + (size_t)integers * sizeof(int));
    if (!topology) return NULL;
    object_init(&topology->object, topology_destroy);
    topology->kind = kind;
    return topology;
}

static const char *name_of(int kind) {
    return kind == MPI_CART ? "Cartesian" : kind == MPI_GRAPH ? "graph" : "distributed graph";
}

int topology_check_kind(const struct comm *comm, int kind) {
    if (comm->topology && comm_topology(comm)->kind == kind) return MPI_SUCCESS;
    return error_new(MPI_ERR_TOPOLOGY, "%s has no %s topology", comm_label(comm), name_of(kind));
}

void topology_copy(int *to, int room, const int *from, int count) {
    for (int i = 0; i < room && i < count; i++) to[i] = from[i];
}
