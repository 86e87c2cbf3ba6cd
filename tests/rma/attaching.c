/* Random attaching and detaching, against a list of which slots are attached. */
#include "support/check.h"

enum { SLOTS = 3000, ROUNDS = 6, CHANGES = 2500, PROBES = 1500 };

static char memory[SLOTS][8];
static bool is_attached[SLOTS]; /* all ranks make the same changes */

static void change(MPI_Win window, int slot) {
    if (is_attached[slot]) {
        EXPECT_ERROR(MPI_Win_attach(window, &memory[slot][7], 1), MPI_ERR_RMA_ATTACH, "overlap");
        EXPECT(!MPI_Win_detach(window, memory[slot]));
    } else {
        EXPECT_ERROR(MPI_Win_detach(window, memory[slot]), MPI_ERR_BASE, "no attached region");
        EXPECT(!MPI_Win_attach(window, memory[slot], sizeof memory[slot]));
    }
    is_attached[slot] = !is_attached[slot];
}

/* A get may run across neighbouring regions. */
static void probe(MPI_Win window, int target, MPI_Aint base, int slot, int count) {
    char got[3][8];
    bool is_allowed = true;
    for (int i = 0; i < count; i++) is_allowed &= is_attached[slot + i];
    int error =
        MPI_Get(got, 8 * count, MPI_CHAR, target, base + 8L * slot, 8 * count, MPI_CHAR, window);
    if (!is_allowed) return EXPECT_ERROR(error, MPI_ERR_RMA_RANGE, "not all attached");
    EXPECT(!error && !MPI_Win_flush(target, window));
    for (int i = 0; i < count; i++) EXPECT_EQUAL(got[i][0], (char)(slot + i));
}

int main(void) {
    test_start();
    uint64_t random = random_seed();
    int next = (world_rank + 1) % world_size;
    MPI_Win window;
    MPI_Aint base;
    for (int slot = 0; slot < SLOTS; slot++) memory[slot][0] = (char)slot;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    MPI_Get_address(memory, &base);
    MPI_Sendrecv_replace(&base, 1, MPI_AINT, (world_rank + world_size - 1) % world_size, 0, next, 0,
                         WORLD, MPI_STATUS_IGNORE);
    for (int round = 1; round <= ROUNDS; round++) {
        int used = SLOTS * round / ROUNDS; /* so that the set moves while others have it mapped */
        for (int i = 0; i < CHANGES; i++) change(window, random_between(&random, 0, used - 1));
        MPI_Barrier(WORLD);
        MPI_Win_lock_all(0, window);
        for (int i = 0; i < PROBES; i++)
            probe(window, next, base, random_between(&random, 0, used - 3), 1 + i % 3);
        MPI_Win_unlock_all(window);
        MPI_Barrier(WORLD);
    }
    MPI_Win_free(&window);
    return test_finish();
}
