/* Large messages arrive even when the provider runs out of receives or of registered memory. */
#include "network/shim/shim.h"
#include "support/check.h"

enum { MARKER = 1 << 20 };

/* Each side has all of the other's offers before it posts a receive. */
static void exchange(int count, int length) {
    int other = !world_rank;
    size_t total = (size_t)count * (size_t)length;
    int *out = allocate(total, sizeof *out), *in = allocate(total, sizeof *in);
    MPI_Request *sends = allocate(2 * (size_t)count, sizeof(MPI_Request)),
                *receives = sends + count;
    for (size_t i = 0; i < total; i++) out[i] = 2 * (int)i + world_rank;
    for (long i = 0; i < count; i++)
        MPI_Issend(out + i * length, length, MPI_INT, other, 0, WORLD, &sends[i]);
    MPI_Sendrecv_replace(NULL, 0, MPI_INT, other, MARKER, other, MARKER, WORLD, MPI_STATUS_IGNORE);
    for (long i = 0; i < count; i++)
        MPI_Irecv(in + i * length, length, MPI_INT, other, 0, WORLD, &receives[i]);
    MPI_Waitall(2 * count, sends, MPI_STATUSES_IGNORE);
    for (size_t i = 0; i < total; i++) EXPECT_EQUAL(in[i], 2 * (int)i + other);
    free(sends);
    free(in);
    free(out);
}

int main(void) {
    test_start();
    exchange(5 * STRICT_RECEIVE_LIMIT, 5000);
    exchange(1, STRICT_REGION_LIMIT / 3);
    return test_finish();
}
