/* Collectives in every form against a serial reference.
 *
 *     reference ROUNDS kinds|sizes [COLLECTIVE ...]
 *
 * "kinds" runs them on each kind of communicator. "sizes" runs them on all ranks and then on parts
 * of 16 ranks and of 9 down to 1. A round calls each of the collectives, or else all, once. */
#include "coll/trial.h"

#include <string.h>

static bool is_chosen[KIND_COUNT];
static long rounds;

static void choose(const char *name) {
    int kind = 0;
    while (kind < KIND_COUNT && strcmp(name, collectives[kind].name) != 0) kind++;
    if (kind == KIND_COUNT) FAIL("%s is not a collective", name);
    is_chosen[kind] = true;
}

/* The work of a call, or of its reference, can grow with the square of the ranks. */
static int64_t most_bytes(const struct arena *arena, enum kind kind) {
    int traits = collectives[kind].traits;
    int64_t ranks = arena->is_inter ? world_size : arena->size;
    bool is_linear = traits & (FROM_ROOT | TO_ROOT | SLICED);
    int64_t bytes = (24 << 20) / ranks / (is_linear ? 2 : traits & NEIGHBORLY ? 12 : ranks);
    return bytes < 3 << 20 ? bytes : 3 << 20;
}

static void run_kinds(struct arena *arena, enum kind first, enum kind end) {
    for (int round = 0; round < rounds; round++)
        for (enum kind kind = first; kind < end; kind++)
            if (is_chosen[kind] && kind_suits(kind, arena))
                trial_run(arena, kind, (round + kind) % FORM_COUNT, most_bytes(arena, kind));
}

static void run_standard(struct arena arena) {
    run_kinds(&arena, BARRIER, NEIGHBOR_ALLGATHER);
    MPI_Comm_free(&arena.comm);
}

/* A communicator's first calls have no shared slots yet, and take another path. */
static void run_first_calls(struct arena base) {
    for (int round = 0; round < rounds; round++)
        for (enum kind kind = BARRIER; kind < NEIGHBOR_ALLGATHER; kind++) {
            if (!is_chosen[kind]) continue;
            struct arena arena = base;
            arena.random = random_next(&base.random);
            MPI_Comm_dup(base.comm, &arena.comm);
            trial_run(&arena, kind, round % 2 ? NONBLOCKING : BLOCKING, most_bytes(&arena, kind));
            MPI_Comm_free(&arena.comm);
        }
    MPI_Comm_free(&base.comm);
}

static void run_neighborly(struct arena base) {
    struct arena (*const makers[])(struct arena *) = {arena_cartesian, arena_graph,
                                                      arena_distributed_graph};
    for (int i = 0; i < LENGTH(makers); i++) {
        struct arena arena = makers[i](&base);
        run_kinds(&arena, NEIGHBOR_ALLGATHER, KIND_COUNT);
        MPI_Comm_free(&arena.comm);
    }
    MPI_Comm_free(&base.comm);
}

static void run_on_each_kind(void) {
    run_standard(arena_split("all ranks", 0, 0));
    run_first_calls(arena_split("a new communicator", 0, 0));
    if (world_size > 1) run_standard(arena_split("reversed ranks", 0, -world_rank));
    if (world_size > 3)
        run_standard(arena_split("a shuffled part", world_rank % 3 == 1, world_rank * 5 % 7));
    if (world_size > 1) run_standard(arena_inter(world_rank % 3 == 1));
    if (memchr(&is_chosen[NEIGHBOR_ALLGATHER], true, KIND_COUNT - NEIGHBOR_ALLGATHER))
        run_neighborly(arena_split("reversed ranks", 0, -world_rank));
}

/* Parts run side by side, as many as fit. The ranks left over make one more. */
static void run_on_each_size(void) {
    static const int sizes[] = {16, 9, 8, 7, 6, 5, 4, 3, 2, 1};
    run_standard(arena_split("all ranks", 0, 0));
    for (int next = 0; next < LENGTH(sizes);) {
        int colour = 0;
        EXPECT(sizes[next] <= world_size);
        for (int used = 0; next < LENGTH(sizes) && used + sizes[next] <= world_size;
             used += sizes[next++])
            if (world_rank >= used && world_rank < used + sizes[next]) colour = sizes[next];
        run_standard(arena_split("a part", colour, 0));
    }
}

int main(int argc, char **argv) {
    EXPECT(argc >= 3 && (!strcmp(argv[2], "kinds") || !strcmp(argv[2], "sizes")));
    rounds = strtol(argv[1], NULL, 10);
    memset(is_chosen, argc == 3, sizeof is_chosen);
    for (int i = 3; i < argc; i++) choose(argv[i]);
    test_start();
    if (!strcmp(argv[2], "kinds"))
        run_on_each_kind();
    else
        run_on_each_size();
    trials_finish();
    return test_finish();
}
