/* Counts the bytes that the ranks of one host send each other in a split. A split along a grid must
 * take fewer than an allgather of the colors and keys, which brings each rank 8 bytes of every
 * other. */
#include "support/check.h"

#include <math.h>

static MPI_T_pvar_session session;
static MPI_T_pvar_handle counters[2];

static void start_counting(void) {
    const char *names[] = {"tutti_shared_memory_bytes_sent", "tutti_shared_memory_bytes_fetched"};
    MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
    MPI_T_pvar_session_create(&session);
    for (int i = 0, index; i < 2; i++) {
        EXPECT(!MPI_T_pvar_get_index(names[i], MPI_T_PVAR_CLASS_AGGREGATE, &index));
        EXPECT(!MPI_T_pvar_handle_alloc(session, index, NULL, &counters[i], &(int){0}));
        MPI_T_pvar_start(session, counters[i]);
    }
}

static int64_t bytes_so_far(void) {
    unsigned long long sent, fetched;
    MPI_T_pvar_read(session, counters[0], &sent);
    MPI_T_pvar_read(session, counters[1], &fetched);
    return (int64_t)(sent + fetched);
}

/* Returns the mean over all ranks. */
static int64_t count_split(const char *name, int color, int key) {
    MPI_Comm part;
    int64_t before = bytes_so_far(), total, most;
    MPI_Comm_split(WORLD, color, key, &part);
    int64_t own = bytes_so_far() - before;
    MPI_Comm_free(&part);
    MPI_Allreduce(&own, &total, 1, MPI_INT64_T, MPI_SUM, WORLD);
    MPI_Allreduce(&own, &most, 1, MPI_INT64_T, MPI_MAX, WORLD);
    EXPECT(total >= world_size);
    if (world_rank == 0)
        printf("%s: %ld bytes for each rank, and at most %ld\n", name, total / world_size, most);
    return total / world_size;
}

int main(void) {
    test_start();
    start_counting();
    int width = (int)sqrt(world_size), allgather = 8 * (world_size - 1);
    uint64_t state = random_seed() + (uint64_t)world_rank;
    EXPECT(count_split("rows", world_rank / width, world_rank) < allgather);
    EXPECT(count_split("columns", world_rank % width, world_rank) < allgather);
    EXPECT(count_split("reversed", 0, -world_rank) < allgather);
    count_split("random colors", random_between(&state, 0, width - 1), world_rank);
    count_split("random keys", 0, random_between(&state, 0, 1 << 30));
    MPI_T_finalize();
    return test_finish();
}
