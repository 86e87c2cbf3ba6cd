/* Where one process may read another's memory, the receive of a large dense message ends while its
 * sender stays out of MPI. */
#include "p2p/traffic.h"
#include "support/cross_memory.h"

#include <unistd.h>

static void test_receive(int bytes, int block, bool is_posted_first) {
    MPI_Request request;
    if (world_rank == 0) {
        struct payload out = payload_filled(bytes, 0, 1);
        outside_wait();
        MPI_Isend(BUFFER(out), 1, 1, WORLD, &request);
        outside_wake(1);
        outside_wait();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        payload_free(&out);
        return;
    }
    struct payload in = payload_empty(bytes, block);
    if (is_posted_first) MPI_Irecv(BUFFER(in), 0, 1, WORLD, &request);
    outside_wake(0);
    outside_wait();
    if (!is_posted_first) MPI_Irecv(BUFFER(in), 0, 1, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    payload_expect(&in, 1, bytes);
    outside_wake(0);
    payload_free(&in);
}

int main(void) {
    test_start();
    outside_set_up();
    if (!rank_may_read(1, 0)) {
        puts("skipped: process_vm_readv is not permitted here");
        return test_finish() ?: TEST_SKIPPED;
    }
    for (int i = 0; i < 4; i++) {
        test_receive(LARGE, i & 1 ? 300 : 0, i & 2);
        test_receive(24 * MIB, i & 1 ? 300 : 0, i & 2);
    }
    return test_finish();
}
