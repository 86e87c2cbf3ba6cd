#include "mpiexec/placement/ranking.h"

#include "mpiexec/fail.h"
#include "mpiexec/placement/cpus.h"

struct keyed_seat {
    int64_t key;
    struct seat seat;
};

static int compare_keys(const void *a, const void *b) {
    int64_t left = ((const struct keyed_seat *)a)->key, right = ((const struct keyed_seat *)b)->key;
    return (left > right) - (left < right);
}

/* Sorts by the part that each starts in, or else by its turn in that part first. */
static void sort(struct seat *seats, int count, enum level level, bool takes_turns) {
    struct parts parts = parts_find(level, cpus_allowed());
    struct keyed_seat *keyed = must_allocate((size_t)count, sizeof *keyed);
    int64_t turns[CPU_SETSIZE + 1] = {0};
    for (int i = 0; i < count; i++) {
        int64_t part = parts_index_of(parts, seats[i].first_cpu), turn = turns[part]++;
        keyed[i] =
            (struct keyed_seat){takes_turns ? turn << 32 | part : part << 32 | turn, seats[i]};
    }
    qsort(keyed, (size_t)count, sizeof *keyed, compare_keys);
    for (int i = 0; i < count; i++) seats[i] = keyed[i].seat;
    free(keyed);
    free(parts.sets);
}

void ranking_apply(enum ranking ranking, enum level level, struct seat *seats, int count) {
    if (ranking >= RANKING_FILL) sort(seats, count, LEVEL_THREAD, false);
    if (ranking == RANKING_CYCLE) sort(seats, count, level, true);
}
