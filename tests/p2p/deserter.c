/* Rank 1 leaves in the way that argv[1] names, and the others need it in the call that argv[2]
 * names. */
#include "support/check.h"

#include <string.h>
#include <unistd.h>

static char data[1 << 20];

static void need_rank_1(const char *call) {
    MPI_Request request;
    int index;
    if (!strcmp(call, "Recv")) MPI_Recv(data, 1, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
    if (!strcmp(call, "Probe")) MPI_Probe(1, 0, WORLD, MPI_STATUS_IGNORE);
    if (!strcmp(call, "Ssend")) MPI_Ssend(data, 1, MPI_BYTE, 1, 0, WORLD);
    if (!strcmp(call, "Send")) MPI_Send(data, sizeof data, MPI_BYTE, 1, 0, WORLD);
    if (!strcmp(call, "Barrier")) MPI_Barrier(WORLD);
    if (!strcmp(call, "wildcard"))
        MPI_Recv(data, 1, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    if (!strcmp(call, "flood"))
        for (int i = 0; i < 100000; i++) MPI_Send(data, 1000, MPI_BYTE, 1, 0, WORLD);
    if (!strncmp(call, "Wait", 4)) MPI_Irecv(data, 1, MPI_BYTE, 1, 0, WORLD, &request);
    if (!strcmp(call, "Waitall")) MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    if (!strcmp(call, "Waitany")) MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE);
    if (!strncmp(call, "Ibarrier", 8)) MPI_Ibarrier(WORLD, &request);
    if (!strcmp(call, "Ibarrier")) MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int flag = strcmp(call, "Ibarrier and Test"); !flag;)
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    for (int flag = strcmp(call, "Iprobe"); !flag;)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &flag, MPI_STATUS_IGNORE);
}

/* Rank 0 polls any source for long, but the message comes from rank 2. */
static void do_without_rank_1(void) {
    if (world_rank == 2) {
        sleep(1);
        MPI_Send(data, 1, MPI_BYTE, 0, 0, WORLD);
        return;
    }
    need_rank_1("Iprobe");
    need_rank_1("wildcard");
}

int main(int argc, char **argv) {
    EXPECT(argc == 3);
    test_start();
    for (int i = 0; i < 20; i++) MPI_Barrier(WORLD);
    if (world_rank == 1) {
        MPI_Send(data, 1000, MPI_BYTE, 0, 1, WORLD);
        if (!strcmp(argv[1], "exit")) _Exit(0);
        return test_finish();
    }
    if (!strcmp(argv[2], "late Barrier")) {
        if (world_rank == 2) pause();
        MPI_Barrier(WORLD);
    }
    if (!strcmp(argv[2], "nothing") && world_size == 3) do_without_rank_1();
    need_rank_1(argv[2]);
    if (world_rank == 2) return test_finish();

    /* What a rank sent before it left is still good. */
    MPI_Recv(data, 1000, MPI_BYTE, 1, 1, WORLD, MPI_STATUS_IGNORE);
    puts("went on");
    return test_finish();
}
