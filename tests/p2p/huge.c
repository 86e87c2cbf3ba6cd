/* One message of over 2 GiB. */
#include "p2p/traffic.h"

int main(void) {
    const int64_t bytes = (1LL << 31) + 3 * MIB + 5;
    test_start();
    struct payload data = payload_empty(bytes, 0);
    if (world_rank == 0) {
        payload_fill(&data, 1);
        MPI_Send_c(data.base, bytes, MPI_BYTE, 1, 1, WORLD);
    } else {
        MPI_Status status;
        int count;
        MPI_Probe(0, 1, WORLD, &status);
        expect_status(&status, 0, 1, bytes);
        MPI_Recv_c(data.base, bytes, MPI_BYTE, 0, 1, WORLD, &status);
        expect_status(&status, 0, 1, bytes);
        MPI_Get_count(&status, MPI_BYTE, &count);
        EXPECT_EQUAL(count, MPI_UNDEFINED);
        payload_expect(&data, 1, bytes);
    }
    payload_free(&data);
    return test_finish();
}
