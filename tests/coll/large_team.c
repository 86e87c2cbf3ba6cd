/* One team of all ranks, which are more than a byte can number. */
#include "support/check.h"

enum { LONG = 3000 };

static MPI_T_pvar_session session;

static MPI_T_pvar_handle watch(const char *name) {
    int index;
    MPI_T_pvar_handle handle;
    EXPECT(!MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_COUNTER, &index));
    EXPECT(!MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &(int){0}));
    MPI_T_pvar_start(session, handle);
    return handle;
}

static void expect_calls(MPI_T_pvar_handle handle, int expected) {
    unsigned long long calls;
    EXPECT(!MPI_T_pvar_read(session, handle, &calls));
    EXPECT_EQUAL(calls, expected);
}

int main(void) {
    static int out[LONG], in[LONG];
    test_start();
    EXPECT(world_size > 256);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_handle reductions = watch("tutti_allreduce_by_team"),
                      exchanges = watch("tutti_alltoall_by_team");
    for (int i = 0; i < LONG; i++) out[i] = world_rank * 1000 + i;
    const int counts[] = {1, 12, 13, LONG};
    for (int c = 0; c < LENGTH(counts); c++) {
        MPI_Allreduce(out, in, counts[c], MPI_INT, MPI_SUM, WORLD);
        for (int i = 0; i < counts[c]; i++)
            EXPECT_EQUAL(in[i], world_size * ((world_size - 1) * 500 + i));
    }
    MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, WORLD);
    for (int rank = 0; rank < world_size; rank++) EXPECT_EQUAL(in[rank], rank * 1000 + world_rank);
    expect_calls(reductions, LENGTH(counts));
    expect_calls(exchanges, 1);
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
    return test_finish();
}
