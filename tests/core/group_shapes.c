/* Each way of storing a group finds the same members as a plain list. */
#include "core/group_algebra.h"
#include "support/expect.h"

#include <mpi.h>

enum { UNIVERSE = 400, LARGE = 1 << 20 };

static void check_list(const process_t *list, int size, bool must_be_arithmetic) {
    struct group *group;
    EXPECT(!group_from_processes(list, size, &group));
    EXPECT_EQUAL(group->size, size);
    if (must_be_arithmetic) EXPECT(!group->table);
    for (int rank = 0; rank < size; rank++) EXPECT_EQUAL(group_process(group, rank), list[rank]);
    for (process_t process = 0; process < UNIVERSE; process++) {
        int expected = MPI_UNDEFINED;
        for (int rank = 0; rank < size; rank++)
            if (list[rank] == process) expected = rank;
        EXPECT_EQUAL(group_rank_of(group, process), expected);
    }
    object_release(group);
}

static bool has_repeats(const process_t *list, int size) {
    for (int i = 0; i < size; i++)
        for (int j = 0; j < i; j++)
            if (list[i] == list[j]) return true;
    return false;
}

static void test_blocked_strides(uint64_t *random) {
    process_t list[14];
    for (int block = 1; block <= 5; block++)
        for (int stride = -8; stride <= 8; stride++)
            for (int size = 0; size <= LENGTH(list); size++) {
                for (int i = 0; i < size; i++)
                    list[i] = UNIVERSE / 2 + i / block * stride + i % block;
                if (has_repeats(list, size)) continue;
                check_list(list, size, abs(stride) >= block);
                if (size > 0) list[random_between(random, 0, size - 1)] = 1;
                check_list(list, size, false);
            }
}

/* Quadratic work would take hours. */
static void test_large_tables(uint64_t *random) {
    process_t *list = allocate(LARGE, sizeof *list);
    for (int i = 0; i < LARGE; i++) {
        int other = random_between(random, 0, i);
        list[i] = list[other];
        list[other] = i;
    }
    struct group *shuffled, *even, *odd, *all;
    EXPECT(!group_from_processes(list, LARGE, &shuffled));
    EXPECT(!group_from_stride(0, 2, LARGE / 2, &even));
    EXPECT(!group_difference(shuffled, even, &odd));
    EXPECT(!group_union(even, odd, &all));
    EXPECT_EQUAL(odd->size, LARGE / 2);
    EXPECT_EQUAL(group_compare(all, shuffled), MPI_SIMILAR);
    struct group *groups[] = {shuffled, even, odd, all};
    for (int i = 0; i < LENGTH(groups); i++) object_release(groups[i]);
    free(list);
}

int main(void) {
    uint64_t random = random_seed();
    test_blocked_strides(&random);
    test_large_tables(&random);
    process_t two_jobs[] = {3, ((process_t)1 << 32) + 3, 4};
    check_list(two_jobs, 2, true);
    check_list(two_jobs, 3, false);
}
