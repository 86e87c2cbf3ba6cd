#include "coll/by_host.h"

#include "base/error.h"
#include "coll/algorithms/algorithms.h"
#include "coll/state.h"
#include "core/failure.h"
#include "core/wait_description.h"

#include <stdlib.h>

struct exchange {
    struct coll_call call;
    struct execution execution;
    struct request *request;
};

static void on_report(struct execution *execution) {
    struct request *request = CONTAINER_OF(execution, struct exchange, execution)->request;
    request->peer = execution->awaited;
    if (execution->steps_left) return;
    request->error = execution->error;
    request_complete(request);
}

static void describe(const struct request *request, struct wait_description *description) {
    description_add_comm(description, request->comm);
}

static int execute(struct exchange *exchange) {
    static const struct request_type type = {.describe = describe};
    struct comm *comm = exchange->execution.comm;
    lane_lock(comm->lane);
    int error = failure_check_together(comm, PROCESS_UNKNOWN)
                    ?: request_create(&type, comm, &exchange->request);
    if (!error) execution_start(&exchange->execution);
    lane_unlock(comm->lane);
    return error ?: request_finish(exchange->request, MPI_STATUS_IGNORE);
}

static int run(struct comm *comm, int tag, builder *build, struct subgroup subgroup,
               struct pieces pieces, void *blocks) {
    struct schedule *schedule;
    int error = schedule_create(&schedule);
    if (error) return error;
    build(schedule, &(struct problem){COLL_ALLGATHER, subgroup, .radix = 4, .unit = 1,
                                      pieces_one(pieces_at(&pieces, subgroup.me)), pieces});
    if ((error = schedule_seal(schedule))) return error;
    struct exchange exchange = {
        {COLL_ALLGATHER, .receive.first = buffer_of_bytes(blocks, pieces.whole.bytes)},
        .execution = {&exchange.call, comm, execution_context(comm, CHANNEL_SLOTS, tag),
                      .report = on_report}};
    error = execution_init(&exchange.execution, schedule, &pieces, &pieces) ?: execute(&exchange);
    execution_destroy(&exchange.execution);
    return error;
}

static int take_tag(struct comm *comm, int *tag) {
    lane_lock(comm->lane);
    int error = comm->collectives ? MPI_SUCCESS : coll_state_create(comm);
    if (!error) *tag = coll_state_next_tag(coll_state_of(comm), false);
    lane_unlock_unchanged(comm->lane);
    return error;
}

int coll_allgather_on_host(struct comm *comm, void *blocks, int64_t bytes) {
    int tag, error = take_tag(comm, &tag);
    if (error) return error;
    const struct placement *placement = coll_state_of(comm)->placement;
    int *ranks = malloc((size_t)placement->per_host * sizeof *ranks);
    if (!ranks) return error_no_memory("a list of this host's ranks");
    struct subgroup host = placement_host_subgroup(placement, comm->rank, ranks);
    struct region whole = {BUFFER_RECEIVE, 0, host.size * bytes};
    error = run(comm, tag, knomial_allgather, host, pieces_even(whole, host.size, bytes), blocks);
    free(ranks);
    return error;
}

int coll_allgather_between_hosts(struct comm *comm, void *blocks, int64_t bytes) {
    int tag, error = take_tag(comm, &tag);
    if (error) return error;
    const struct placement *placement = coll_state_of(comm)->placement;
    if (placement_seat(placement, comm->rank) > 0) return MPI_SUCCESS;
    int count = placement->host_count;
    int *leaders = malloc((size_t)count * sizeof *leaders);
    int64_t *offsets = malloc(((size_t)count + 1) * sizeof *offsets);
    if (leaders && offsets) {
        for (int host = 0; host < count; host++)
            leaders[host] = placement_rank_on(placement, host, 0);
        for (int host = 0; host <= count; host++) offsets[host] = placement->starts[host] * bytes;
        error = run(
            comm, tag, bruck_allgather,
            (struct subgroup){count, placement_host_of(placement, comm->rank), .ranks = leaders},
            (struct pieces){{BUFFER_RECEIVE, 0, offsets[count]}, count, 1, offsets}, blocks);
    } else {
        error = error_no_memory("a list of the hosts");
    }
    free(leaders);
    free(offsets);
    return error;
}
