#include "coll/call.h"

#include "base/error.h"
#include "core/topology.h"

#include <stdlib.h>

const struct coll_traits coll_traits[COLL_KIND_COUNT] = {
    [COLL_BARRIER] = {.name = "barrier"},
    [COLL_BCAST] = {"bcast", .rooted = true},
    [COLL_GATHER] = {"gather", .gathers = true, .rooted = true},
    [COLL_GATHERV] = {"gatherv", .gathers = true, .rooted = true, .varies = true},
    [COLL_SCATTER] = {"scatter", .scatters = true, .rooted = true},
    [COLL_SCATTERV] = {"scatterv", .scatters = true, .rooted = true, .varies = true},
    [COLL_ALLGATHER] = {"allgather", .gathers = true},
    [COLL_ALLGATHERV] = {"allgatherv", .gathers = true, .varies = true},
    [COLL_ALLTOALL] = {"alltoall", .scatters = true, .gathers = true},
    [COLL_ALLTOALLV] = {"alltoallv", .scatters = true, .gathers = true, .varies = true},
    [COLL_ALLTOALLW] = {"alltoallw", .scatters = true, .gathers = true, .varies = true},
    [COLL_REDUCE] = {"reduce", .rooted = true, .reduces = true},
    [COLL_ALLREDUCE] = {"allreduce", .reduces = true},
    [COLL_REDUCE_SCATTER] = {"reduce_scatter", .scatters = true, .reduces = true, .varies = true},
    [COLL_REDUCE_SCATTER_BLOCK] = {"reduce_scatter_block", .scatters = true, .reduces = true},
    [COLL_SCAN] = {"scan", .reduces = true},
    [COLL_EXSCAN] = {"exscan", .reduces = true},
    [COLL_NEIGHBOR_ALLGATHER] = {"neighbor_allgather", .gathers = true},
    [COLL_NEIGHBOR_ALLGATHERV] = {"neighbor_allgatherv", .gathers = true, .varies = true},
    [COLL_NEIGHBOR_ALLTOALL] = {"neighbor_alltoall", .scatters = true, .gathers = true},
    [COLL_NEIGHBOR_ALLTOALLV] = {"neighbor_alltoallv", .scatters = true, .gathers = true,
                                 .varies = true},
    [COLL_NEIGHBOR_ALLTOALLW] = {"neighbor_alltoallw", .scatters = true, .gathers = true,
                                 .varies = true},
};

int coll_send_blocks(enum coll_kind kind, const struct comm *comm) {
    if (!coll_traits[kind].scatters) return 1;
    if (coll_is_neighborly(kind)) return comm_topology(comm)->destination_count;
    return coll_is_reduce_scatter(kind) ? comm->size : comm->peers->size;
}

int coll_receive_blocks(enum coll_kind kind, const struct comm *comm) {
    if (!coll_traits[kind].gathers) return 1;
    return coll_is_neighborly(kind) ? comm_topology(comm)->source_count : comm->peers->size;
}

static int64_t mean_bytes(const struct blocks *blocks, int count) {
    int64_t total = 0;
    for (int i = 0; i < count; i++) total += integers_at(blocks->varying->counts, i);
    return divide_up(total * blocks->first.type->size, count);
}

int64_t coll_varying_bytes(const struct coll_call *call, const struct comm *comm) {
    if (call->kind == COLL_ALLGATHERV) return mean_bytes(&call->receive, comm->peers->size);
    return call->kind == COLL_REDUCE_SCATTER ? mean_bytes(&call->send, comm->size) : 0;
}

/* One allocation: after the counts come the displacements, and then the types. */
struct kept_blocks {
    struct varying_blocks varying;
    int count;
    int64_t counts[];
};

static int blocks_keep(struct blocks *blocks, int count) {
    const struct varying_blocks *given = blocks->varying;
    struct kept_blocks *kept =
        malloc(sizeof *kept + (size_t)count * (2 * sizeof(int64_t) + sizeof(void *)));
    blocks->varying = kept ? &kept->varying : NULL;
    if (!kept) return error_no_memory("a collective's counts");
    int64_t *displacements = kept->counts + count;
    struct datatype **types = given->types ? (struct datatype **)(displacements + count) : NULL;
    kept->varying = (struct varying_blocks){{kept->counts, true}, {displacements, true}, types};
    kept->count = count;
    for (int i = 0; i < count; i++) {
        kept->counts[i] = integers_at(given->counts, i);
        displacements[i] = integers_at(given->displacements, i);
        if (types) types[i] = object_retain(given->types[i]);
    }
    return MPI_SUCCESS;
}

static void blocks_release(struct blocks *blocks) {
    object_release(blocks->first.type);
    struct kept_blocks *kept = (struct kept_blocks *)blocks->varying;
    if (!kept) return;
    for (int i = 0; kept->varying.types && i < kept->count; i++)
        object_release(kept->varying.types[i]);
    free(kept);
}

int coll_call_keep(struct coll_call *kept, const struct coll_call *call, const struct comm *comm) {
    *kept = *call;
    object_retain(call->send.first.type);
    object_retain(call->receive.first.type);
    object_retain(call->reduction.op);
    object_retain(call->reduction.type);
    int send_error = MPI_SUCCESS, receive_error = MPI_SUCCESS;
    if (call->send.varying)
        send_error = blocks_keep(&kept->send, coll_send_blocks(call->kind, comm));
    if (call->receive.varying)
        receive_error = blocks_keep(&kept->receive, coll_receive_blocks(call->kind, comm));
    return send_error ? send_error : receive_error;
}

void coll_call_release(struct coll_call *kept) {
    blocks_release(&kept->send);
    blocks_release(&kept->receive);
    object_release(kept->reduction.op);
    object_release(kept->reduction.type);
}

void coll_call_copy_own(const struct coll_call *call) {
    if (call->in_place || !call->send.first.type || !call->receive.first.type ||
        call->kind == COLL_EXSCAN)
        return;
    struct buffer from = blocks_at(&call->send, 0), to = blocks_at(&call->receive, 0);
    buffer_copy(&to, &from, buffer_bytes(&from));
}
