/* No rank leaves MPI_File_open or MPI_File_close before the last has entered. The standard does not
 * promise it, but Open MPI and MPICH both do so. The ranks share a machine, and so a clock. */
#include "io/scratch.h"

#include <time.h>
#include <unistd.h>

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static int64_t arrive(int late) {
    if (world_rank == late) usleep(50000);
    return now();
}

static void expect_all_had_arrived(int64_t arrival) {
    int64_t departure = now();
    MPI_Allreduce(MPI_IN_PLACE, &arrival, 1, MPI_INT64_T, MPI_MAX, WORLD);
    EXPECT(departure >= arrival);
}

int main(void) {
    test_start();
    scratch_enter();
    const int modes[] = {MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_MODE_RDONLY, TEMPORARY};
    for (int i = 0; i < LENGTH(modes); i++)
        for (int late = 0; late < world_size; late++) {
            int64_t arrival = arrive(late);
            MPI_File file = open_file(WORLD, "data", modes[i]);
            expect_all_had_arrived(arrival);
            arrival = arrive(late);
            OK(MPI_File_close(&file));
            expect_all_had_arrived(arrival);
        }
    scratch_leave();
    return test_finish();
}
