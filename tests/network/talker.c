/* Does what its argument says between the first and last rank, for faults.py. */
#include "sessions/open.h"

#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static void pass(int bytes, bool is_synchronous) {
    char *data = allocate((size_t)bytes, 1);
    if (world_rank == 0)
        (is_synchronous ? MPI_Ssend : MPI_Send)(data, bytes, MPI_BYTE, world_size - 1, 0, WORLD);
    if (world_rank == world_size - 1)
        MPI_Recv(data, bytes, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    free(data);
}

static void pass_every_kind_of_packet(void) {
    pass(8, false);
    pass(100000, false);
    pass(8, true);
    pass(1000, true);
    pass(1 << 20, false);
}

static void note_handlers(sighandler_t *handlers) {
    for (int i = 1; i < SIGRTMIN; i++) {
        struct sigaction action = {0};
        sigaction(i, NULL, &action);
        handlers[i] = action.sa_handler;
    }
}

/* With no MPI_Init, no rank waits for another as it starts. */
static _Noreturn void hang_in_session(void) {
    MPI_Comm comm = comm_of(group_of(open_session(NULL), "mpi://WORLD"), "all");
    expect_sums(comm, 0);
    puts("connected");
    for (;;) MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    const char *what = argc > 1 ? argv[1] : "";
    if (!strcmp(what, "hang_in_session")) hang_in_session();
    sighandler_t before[NSIG] = {0}, after[NSIG] = {0};
    note_handlers(before);
    test_start();
    note_handlers(after);
    EXPECT(!memcmp(before, after, sizeof before));
    pass_every_kind_of_packet();
    MPI_Barrier(WORLD);
    if (world_rank == 0)
        printf("libfabric is %s\n",
               dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NOLOAD) ? "loaded" : "absent");
    if (!strcmp(what, "desert") && world_rank == world_size - 1) _exit(0);
    if (!strcmp(what, "leave")) _exit(0);
    if (*what)
        MPI_Recv(NULL, 0, MPI_BYTE, world_size - 1 - world_rank, 1, WORLD, MPI_STATUS_IGNORE);
    return test_finish();
}
