/* Has callgrind count single calls on rank 0 of two, each when it has nothing to wait for. Rank 1
 * never sleeps in MPI meanwhile, as waking it would add to the count. */
#include "support/check.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/select.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

enum { WARM_UP = 40, SAMPLES = 32 };

static _Atomic int *turn; /* in shared memory */
static bool is_counting;

#define COUNT(name, calls)                                                                         \
    do {                                                                                           \
        CALLGRIND_ZERO_STATS;                                                                      \
        calls;                                                                                     \
        if (is_counting) CALLGRIND_DUMP_STATS_AT(name);                                            \
    } while (0)

static void await_turn(void) {
    while (*turn != world_rank) usleep(50);
}

static void run_counted_side(void) {
    double one = 1, got = 0;
    MPI_Request request;
    await_turn();
    COUNT("nothing", (void)0);
    COUNT("receive", MPI_Recv(&got, 1, MPI_DOUBLE, 1, 0, WORLD, MPI_STATUS_IGNORE));
    COUNT("nonblocking receive", (MPI_Irecv(&got, 1, MPI_DOUBLE, 1, 0, WORLD, &request),
                                  MPI_Wait(&request, MPI_STATUS_IGNORE)));
    COUNT("send", MPI_Send(&one, 1, MPI_DOUBLE, 1, 0, WORLD));
    COUNT("nonblocking send", (MPI_Isend(&one, 1, MPI_DOUBLE, 1, 0, WORLD, &request),
                               MPI_Wait(&request, MPI_STATUS_IGNORE)));
    *turn = 1;
    await_turn();
    COUNT("allreduce", MPI_Allreduce(&one, &got, 1, MPI_DOUBLE, MPI_SUM, WORLD));
    *turn = 1;
    EXPECT(got == 2);
}

/* Not for ever, since the alarm may have come before what rank 0 needs. */
static void pass_turn(int signal) {
    *turn = 0;
    for (int naps = 0; *turn == 0 && (!signal || naps < 1000); naps++)
        select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 50});
}

/* An alarm interrupts its allreduce, usually after it has posted and before it sleeps. */
static void run_other_side(void) {
    double one = 1, got = 0;
    await_turn();
    for (int i = 0; i < 2; i++) MPI_Send(&one, 1, MPI_DOUBLE, 0, 0, WORLD);
    pass_turn(0);
    for (int i = 0; i < 2; i++) MPI_Recv(&got, 1, MPI_DOUBLE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    ualarm(60, 0);
    MPI_Allreduce(&one, &got, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}

int main(void) {
    test_start();
    MPI_Win window;
    MPI_Aint size;
    int unit;
    MPI_Win_allocate_shared(sizeof *turn, 1, MPI_INFO_NULL, WORLD, &turn, &window);
    *turn = 1;
    MPI_Win_shared_query(window, 0, &size, &unit, &turn);
    signal(SIGALRM, pass_turn);
    double sum = 0;
    for (int i = 0; i < WARM_UP; i++)
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    for (int round = 0; round < WARM_UP + SAMPLES; round++) {
        is_counting = round >= WARM_UP;
        (world_rank == 0 ? run_counted_side : run_other_side)();
    }
    MPI_Win_free(&window);
    return test_finish();
}
