/* More communicators and persistent collectives in use than shared memory has slots for. */
#include "coll/trial.h"

enum { COUNT = 300, WARM_UP = 12, MOST_BYTES = 20000 };

static void use(struct arena *arena, int calls) {
    for (int i = 0; i < calls; i++)
        trial_run(arena, random_between(&arena->random, BCAST, EXSCAN), i % 4 == 3, MOST_BYTES);
}

/* Rank 0 is in every communicator and the others are not, so it runs short before they do. */
static struct arena make_arena(int i) {
    bool is_left_out = world_size > 2 && world_rank > 0 && world_rank == i % world_size;
    struct arena arena = arena_split("one of many", is_left_out, i % 2 ? world_rank : -world_rank);
    use(&arena, WARM_UP);
    return arena;
}

int main(void) {
    static struct arena arenas[COUNT];
    static struct trial *trials[COUNT];
    test_start();
    for (int i = 0; i < COUNT; i++) arenas[i] = make_arena(i);

    /* Slots that come back go to others, while their neighbours are still in use. */
    for (int i = 0; i < COUNT; i += 3) {
        MPI_Comm_free(&arenas[i].comm);
        arenas[i] = make_arena(i + 1);
        use(&arenas[i + 1], 2);
    }
    for (int i = 0; i < COUNT; i++)
        trials[i] = trial_create(&arenas[i % 2 * i], ALLREDUCE, PERSISTENT, MOST_BYTES);
    for (int run = 0; run < 2; run++) {
        for (int i = 0; i < COUNT; i++) trial_start(trials[world_rank % 2 ? i : COUNT - 1 - i]);
        for (int i = 0; i < COUNT; i++) {
            trial_wait(trials[i]);
            trial_check(trials[i]);
        }
    }
    for (int i = 0; i < COUNT; i++) trial_free(trials[i]);
    for (int i = 0; i < COUNT; i++) MPI_Comm_free(&arenas[i].comm);
    trials_finish();
    return test_finish();
}
