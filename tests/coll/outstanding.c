/* Collectives that overlap one another and point-to-point messages. */
#include "coll/trial.h"

enum { MOST_TRIALS = 48, MOST_BYTES = 300 * 1024 };

static uint64_t shared_random, own_random;
static struct arena arenas[4];
static int arena_count;

static struct trial *draw_trial(enum form form) {
    struct arena *arena = &arenas[random_between(&shared_random, 0, 1)
                                      ? 0
                                      : random_between(&shared_random, 0, arena_count - 1)];
    enum kind kind;
    do kind = random_between(&shared_random, 0, KIND_COUNT - 1);
    while (!kind_suits(kind, arena));
    return trial_create(arena, kind, form,
                        MOST_BYTES / (collectives[kind].traits & REDUCING ? 1 : world_size));
}

/* A different order on each rank. */
static void draw_order(int *order, int count) {
    for (int i = 0; i < count; i++) {
        int other = random_between(&own_random, 0, i);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}

static void finish_in_any_order(struct trial **trials, int count) {
    int order[MOST_TRIALS];
    draw_order(order, count);
    for (int i = 0; i < count; i++) {
        struct trial *trial = trials[order[i]];
        for (int done = random_between(&own_random, 0, 3); !done;)
            MPI_Test(&trial->request, &done, MPI_STATUS_IGNORE);
        trial_wait(trial);
    }
    for (int i = 0; i < count; i++) trial_check(trials[i]);
}

/* A wildcard receive is open throughout, and must not take a collective's message. */
static void test_mixed_forms(int round) {
    struct trial *trials[MOST_TRIALS];
    int count = random_between(&shared_random, 2, MOST_TRIALS), received;
    MPI_Request request;
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, arenas[0].comm, &request);
    for (int i = 0; i < count; i++) {
        bool is_mixed = round % 2 && random_between(&shared_random, 0, 1);
        trials[i] = draw_trial(is_mixed ? random_between(&shared_random, BLOCKING, PERSISTENT)
                                        : NONBLOCKING);
        trial_start(trials[i]);
    }
    MPI_Ssend(&round, 1, MPI_INT, (world_rank + 1) % world_size, 0, arenas[0].comm);
    finish_in_any_order(trials, count);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_EQUAL(received, round);
    for (int i = 0; i < count; i++) trial_free(trials[i]);
}

static void test_persistent_in_any_order(void) {
    struct trial *trials[MOST_TRIALS / 2];
    int order[LENGTH(trials)];
    for (int i = 0; i < LENGTH(trials); i++) trials[i] = draw_trial(PERSISTENT);
    for (int run = 0; run < 4; run++) {
        draw_order(order, LENGTH(trials));
        for (int i = 0, pause = random_between(&own_random, 0, LENGTH(trials) - 1);
             i < LENGTH(trials); i++) {
            if (i == pause) trial_run(&arenas[0], ALLREDUCE, run % 2, MOST_BYTES);
            trial_start(trials[order[i]]);
        }
        finish_in_any_order(trials, LENGTH(trials));
    }
    draw_order(order, LENGTH(trials));
    for (int i = 0; i < LENGTH(trials); i++) trial_free(trials[order[i]]);
}

/* The ranks start one after another: each waits for word that the one before has started all. Then
 * all but the last wait in a receive, from where they must still advance the collectives. */
static void test_starting_is_local(enum form form) {
    struct trial *trials[MOST_TRIALS];
    int last = world_size - 1;
    for (int i = 0; i < MOST_TRIALS; i++) trials[i] = draw_trial(form);
    if (world_rank > 0) MPI_Recv(NULL, 0, MPI_INT, world_rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < MOST_TRIALS; i++) trial_start(trials[i]);
    if (world_rank < last) {
        MPI_Send(NULL, 0, MPI_INT, world_rank + 1, 0, WORLD);
        MPI_Recv(NULL, 0, MPI_INT, last, 1, WORLD, MPI_STATUS_IGNORE);
    } else {
        for (int i = 0; i < MOST_TRIALS; i++) trial_wait(trials[i]);
        for (int rank = 0; rank < last; rank++) MPI_Send(NULL, 0, MPI_INT, rank, 1, WORLD);
    }
    finish_in_any_order(trials, MOST_TRIALS);
    for (int i = 0; i < MOST_TRIALS; i++) trial_free(trials[i]);
}

static void make_arenas(void) {
    arena_count = 0;
    arenas[arena_count++] = arena_split("all ranks", 0, 0);
    arenas[arena_count++] = arena_split("a part", world_rank % 3 == 1, -world_rank);
    arenas[arena_count++] = arena_cartesian(&arenas[0]);
    if (world_size > 1) arenas[arena_count++] = arena_inter(world_rank % 2);
}

int main(void) {
    test_start();
    shared_random = random_seed();
    own_random = random_next(&shared_random) + world_rank;

    /* Each test has a turn at being the first on new communicators. */
    for (int first = 0; first < 4; first++) {
        make_arenas();
        for (int step = first; step < first + 5; step++) switch (step % 5) {
            case 0: test_starting_is_local(NONBLOCKING); break;
            case 1: test_persistent_in_any_order(); break;
            case 2: test_mixed_forms(0); break;
            case 3: test_mixed_forms(1); break;
            default: test_starting_is_local(PERSISTENT);
            }
        for (int i = 0; i < arena_count; i++) MPI_Comm_free(&arenas[i].comm);
    }
    trials_finish();
    return test_finish();
}
