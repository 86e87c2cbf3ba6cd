/* A rank with threads has an endpoint for each of its cores, and talks on every lane to ranks that
 * have as many, and to ranks that have one. Each rank is on a host of its own. */
#include "network/shim/shim.h"
#include "p2p/traffic.h"

#include <sched.h>

enum { LANES = 8 };

static void exchange(MPI_Comm comm, int bytes) {
    struct payload out = payload_filled(bytes, 0, world_rank), in = payload_empty(bytes, 0);
    MPI_Sendrecv(BUFFER(out), next_rank(), 0, BUFFER(in), previous_rank(), 0, comm,
                 MPI_STATUS_IGNORE);
    payload_expect(&in, previous_rank(), bytes);
    payload_free(&in);
    payload_free(&out);
}

static void fetch(MPI_Comm comm) {
    int fetched = -1;
    MPI_Win window;
    MPI_Win_create(&world_rank, sizeof world_rank, 1, MPI_INFO_NULL, comm, &window);
    MPI_Win_lock(MPI_LOCK_SHARED, next_rank(), 0, window);
    MPI_Get(&fetched, 1, MPI_INT, next_rank(), 0, 1, MPI_INT, window);
    MPI_Win_unlock(next_rank(), window);
    EXPECT_EQUAL(fetched, next_rank());
    MPI_Win_free(&window);
}

int main(void) {
    bool has_threads = strcmp(getenv("TUTTI_RANK") ?: "", "1") != 0;
    MPI_Init_thread(NULL, NULL, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &(int){0});
    MPI_Comm_rank(WORLD, &world_rank);
    MPI_Comm_size(WORLD, &world_size);
    const struct fabric_counts *counts =
        dlsym(dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NOLOAD), "test_fabric_counts");
    cpu_set_t cores;
    EXPECT(counts && !sched_getaffinity(0, sizeof cores, &cores));
    EXPECT_EQUAL(counts->endpoints, !has_threads                ? 1
                                    : CPU_COUNT(&cores) < LANES ? CPU_COUNT(&cores)
                                                                : LANES);
    for (int lane = 0; lane < LANES; lane++) {
        MPI_Comm comm;
        MPI_Comm_dup(WORLD, &comm);
        exchange(comm, TINY);
        exchange(comm, LARGE);
        if (lane < 2) fetch(comm);
        MPI_Comm_free(&comm);
    }
    return test_finish();
}
