/* Which calls that make and free communicators and windows wait for a rank that comes late. Each
 * rank is late in turn. All ranks run on one machine, and so read one clock. */
#include "support/check.h"

#include <time.h>
#include <unistd.h>

enum { DELAY_MICROSECONDS = 8000, MOST_RANKS = 8 };

#define NONE MPI_INFO_NULL

static MPI_Comm half, inter, line, made = MPI_COMM_NULL;
static MPI_Win window = MPI_WIN_NULL;
static bool is_low;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double enter(int late) {
    MPI_Barrier(WORLD);
    if (world_rank == late) usleep(DELAY_MICROSECONDS);
    return now();
}

static void leave(int late, double entry, const char *call) {
    double exit = now();
    MPI_Bcast(&entry, 1, MPI_DOUBLE, late, WORLD);
    if (exit < entry) FAIL("rank %d left before rank %d entered %s", world_rank, late, call);
    if (made != MPI_COMM_NULL) MPI_Comm_free(&made);
    if (window != MPI_WIN_NULL) MPI_Win_free(&window);
}

#define EXPECT_WAIT_AFTER(preparation, call)                                                       \
    for (int late = 0; late < world_size; late++) {                                                \
        EXPECT(!(preparation));                                                                    \
        double entry = enter(late);                                                                \
        EXPECT(!(call));                                                                           \
        leave(late, entry, #call);                                                                 \
    }

#define EXPECT_WAIT(call) EXPECT_WAIT_AFTER(MPI_SUCCESS, call)

static int duplicate_and_wait(MPI_Comm parent) {
    MPI_Request request;
    return MPI_Comm_idup(parent, &made, &request) ?: MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void test_duplicates(MPI_Comm parent) {
    EXPECT_WAIT(MPI_Comm_dup(parent, &made))
    EXPECT_WAIT(MPI_Comm_dup_with_info(parent, NONE, &made))
    EXPECT_WAIT(duplicate_and_wait(parent))
}

/* Here and for topologies, some rank gets MPI_COMM_NULL. */
static void test_subsets(MPI_Comm parent) {
    MPI_Group all, rest;
    MPI_Comm_group(parent, &all);
    MPI_Group_excl(all, 1, (int[]){0}, &rest);
    EXPECT_WAIT(MPI_Comm_split(parent, world_rank ? world_rank % 2 : MPI_UNDEFINED, 0, &made))
    EXPECT_WAIT(MPI_Comm_create(parent, rest, &made))
    MPI_Group_free(&rest);
    MPI_Group_free(&all);
}

static void test_topologies(void) {
    int fewer = world_size - 1, zeros[MOST_RANKS] = {0};
    EXPECT_WAIT(MPI_Cart_create(WORLD, 1, &fewer, zeros, false, &made))
    EXPECT_WAIT(MPI_Cart_sub(line, (int[]){true}, &made))
    EXPECT_WAIT(MPI_Graph_create(WORLD, fewer, zeros, zeros, false, &made))
    EXPECT_WAIT(MPI_Dist_graph_create(WORLD, 0, zeros, zeros, zeros, zeros, NONE, false, &made))
    EXPECT_WAIT(
        MPI_Dist_graph_create_adjacent(WORLD, 0, zeros, zeros, 0, zeros, zeros, NONE, false, &made))
}

static void test_groups(void) {
    MPI_Group all, local, remote;
    MPI_Errhandler fatal = MPI_ERRORS_ARE_FATAL;
    MPI_Comm_group(WORLD, &all);
    MPI_Comm_group(inter, &local);
    MPI_Comm_remote_group(inter, &remote);
    int type = world_rank ? MPI_COMM_TYPE_SHARED : MPI_UNDEFINED;
    EXPECT_WAIT(MPI_Comm_split_type(WORLD, type, 0, NONE, &made))
    EXPECT_WAIT(MPI_Comm_create_group(WORLD, all, 0, &made))
    EXPECT_WAIT(MPI_Comm_create_from_group(all, "all", NONE, fatal, &made))
    EXPECT_WAIT(MPI_Intercomm_create_from_groups(local, 0, remote, 0, "two", NONE, fatal, &made))
    MPI_Group_free(&remote);
    MPI_Group_free(&local);
    MPI_Group_free(&all);
}

static int join_halves(MPI_Comm *comm) {
    return MPI_Intercomm_create(half, 0, WORLD, is_low ? world_size / 2 : 0, 0, comm);
}

static void test_meetings(void) {
    char port[MPI_MAX_PORT_NAME] = "";
    if (world_rank == 0) MPI_Open_port(NONE, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, WORLD);
    EXPECT_WAIT_AFTER(MPI_Comm_dup(WORLD, &made), MPI_Comm_disconnect(&made))
    EXPECT_WAIT(join_halves(&made))
    EXPECT_WAIT(MPI_Intercomm_merge(inter, !is_low, &made))
    EXPECT_WAIT((is_low ? MPI_Comm_accept : MPI_Comm_connect)(port, NONE, 0, half, &made))
    if (world_rank == 0) MPI_Close_port(port);
}

static void test_windows(bool is_one_host) {
    static char memory[8];
    void *base;
    EXPECT_WAIT(MPI_Win_create(memory, sizeof memory, 1, NONE, WORLD, &window))
    EXPECT_WAIT(MPI_Win_allocate(8, 1, NONE, WORLD, &base, &window))
    EXPECT_WAIT(MPI_Win_create_dynamic(NONE, WORLD, &window))
    if (is_one_host) EXPECT_WAIT(MPI_Win_allocate_shared(8, 1, NONE, WORLD, &base, &window))
    EXPECT_WAIT_AFTER(MPI_Win_allocate(8, 1, NONE, WORLD, &base, &window), MPI_Win_free(&window))
}

/* The late rank enters only once all others have left. */
static void test_calls_that_do_not_wait(void) {
    MPI_Group all, others;
    MPI_Comm copies[2];
    MPI_Comm_group(WORLD, &all);
    for (int late = 0; late < world_size; late++) {
        MPI_Group_excl(all, 1, &late, &others);
        MPI_Comm_dup(WORLD, &copies[0]);
        MPI_Comm_dup(inter, &copies[1]);
        if (world_rank == late) MPI_Barrier(WORLD);
        EXPECT(!MPI_Comm_free(&copies[0]) && !MPI_Comm_free(&copies[1]));
        EXPECT(!MPI_Comm_create_group(WORLD, others, 0, &made));
        if (world_rank != late) EXPECT(!MPI_Barrier(WORLD) && !MPI_Comm_free(&made));
        MPI_Group_free(&others);
    }
    MPI_Group_free(&all);
}

int main(void) {
    test_start();
    EXPECT(world_size >= 2 && world_size <= MOST_RANKS);
    int on_host;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, NONE, &made);
    MPI_Comm_size(made, &on_host);
    MPI_Comm_free(&made);
    is_low = world_rank < world_size / 2;
    MPI_Comm_split(WORLD, is_low, 0, &half);
    join_halves(&inter);
    MPI_Cart_create(WORLD, 1, &world_size, (int[]){false}, false, &line);
    test_duplicates(WORLD);
    test_duplicates(inter);
    test_subsets(WORLD);
    test_subsets(inter);
    test_topologies();
    test_groups();
    test_meetings();
    test_windows(on_host == world_size);
    test_calls_that_do_not_wait();
    MPI_Comm_free(&line);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
    return test_finish();
}
