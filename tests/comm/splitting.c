/* Splits whose colors and keys are regular, nearly so or random, against a sort of all ranks. All
 * ranks draw the same numbers. */
#include "support/check.h"

#include <limits.h>

enum { ROUNDS = 150, MOST = 64 };

/* Rows, columns or tiles of a grid, or no pattern; times a factor, with a few strays. */
static void draw_numbers(uint64_t *state, int *numbers, int size, int factor, int stray) {
    int width = random_between(state, 1, 7), period = random_between(state, 1, size);
    int strays = random_between(state, 0, 1) * random_between(state, 0, size / 2);
    if (random_between(state, 0, 1)) width = 1;
    if (random_between(state, 0, 1)) period = size;
    bool is_random = !random_between(state, 0, 2);
    for (int rank = 0; rank < size; rank++)
        numbers[rank] =
            (is_random ? random_between(state, 0, size) : rank) / width % period * factor;
    while (strays--) numbers[random_between(state, 0, size - 1)] = stray;
}

static void expect_part(MPI_Comm parent, MPI_Comm part, const int *colors, const int *keys) {
    int size, rank, members[MOST], count = 0, relation;
    MPI_Comm_size(parent, &size);
    MPI_Comm_rank(parent, &rank);
    for (int other = 0; other < size; other++) {
        if (colors[other] != colors[rank]) continue;
        int place = count++;
        for (; place > 0 && keys[members[place - 1]] > keys[other]; place--)
            members[place] = members[place - 1];
        members[place] = other;
    }
    MPI_Group all, expected, found;
    MPI_Comm_group(parent, &all);
    MPI_Group_incl(all, count, members, &expected);
    MPI_Comm_group(part, &found);
    MPI_Group_compare(found, expected, &relation);
    EXPECT_EQUAL(relation, MPI_IDENT);
    MPI_Group_free(&all), MPI_Group_free(&expected), MPI_Group_free(&found);

    int heard[MOST];
    MPI_Allgather(&rank, 1, MPI_INT, heard, 1, MPI_INT, part);
    for (int i = 0; i < count; i++) EXPECT_EQUAL(heard[i], members[i]);
}

/* A part is split again, since its group may be of any kind. */
static void split(MPI_Comm parent, uint64_t state, int depth) {
    static const int key_factors[] = {0, 1, 1, -1, 5, INT_MIN / MOST};
    int size, rank, colors[MOST] = {0}, keys[MOST] = {0};
    MPI_Comm_size(parent, &size);
    MPI_Comm_rank(parent, &rank);
    draw_numbers(&state, colors, size, random_between(&state, 0, 2), MPI_UNDEFINED);
    draw_numbers(&state, keys, size, key_factors[random_between(&state, 0, 5)], INT_MAX);
    MPI_Comm part;
    MPI_Comm_split(parent, colors[rank], keys[rank], &part);
    EXPECT_EQUAL(part == MPI_COMM_NULL, colors[rank] == MPI_UNDEFINED);
    if (part == MPI_COMM_NULL) return;
    expect_part(parent, part, colors, keys);
    if (depth) split(part, state, depth - 1);
    MPI_Comm_free(&part);
}

int main(void) {
    test_start();
    EXPECT(world_size <= MOST);
    uint64_t state = random_seed();
    for (int round = 0; round < ROUNDS; round++) split(WORLD, random_next(&state), 1);
    return test_finish();
}
