/* Sends that wait for their receives stay within `ulimit -l`, which the double checks. */
#include "p2p/traffic.h"

#include <sys/resource.h>

int main(void) {
    enum { SENDS = 12, ROUNDS = 2 };
    struct rlimit limit;
    EXPECT(!getrlimit(RLIMIT_MEMLOCK, &limit));
    if (limit.rlim_cur > (rlim_t)SENDS / 2 * LARGE) limit.rlim_cur = (rlim_t)SENDS / 2 * LARGE;
    EXPECT(!setrlimit(RLIMIT_MEMLOCK, &limit));
    test_start();
    for (int round = 0; round < ROUNDS; round++) {
        struct payload out[SENDS];
        MPI_Request requests[SENDS];
        MPI_Barrier(WORLD);
        for (int i = 0; i < SENDS; i++) {
            out[i] = payload_filled(LARGE, 0, i);
            MPI_Isend(BUFFER(out[i]), next_rank(), i, WORLD, &requests[i]);
        }
        for (int i = SENDS - 1; i >= 0; i--) receive_message(LARGE, previous_rank(), i, WORLD);
        MPI_Waitall(SENDS, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < SENDS; i++) payload_free(&out[i]);
    }
    return test_finish();
}
