/* Random group algebra against lists of world ranks. */
#include "support/check.h"

#include <limits.h>

enum { MOST = 8, POOL = 6 };

struct model {
    MPI_Group handle;
    int size, members[MOST];
};

static MPI_Group world_group;
static uint64_t state;

static int position(const int *list, int size, int wanted) {
    for (int i = 0; i < size; i++)
        if (list[i] == wanted) return i;
    return MPI_UNDEFINED;
}

static int rank_in(const struct model *group, int member) {
    return position(group->members, group->size, member);
}

static void append_if(struct model *to, const struct model *from, const struct model *filter,
                      bool is_inside) {
    for (int i = 0; i < from->size; i++)
        if ((rank_in(filter, from->members[i]) != MPI_UNDEFINED) == is_inside)
            to->members[to->size++] = from->members[i];
}

static void apply_ranks(struct model *to, const struct model *from, bool is_included, int count,
                        const int *ranks) {
    for (int i = 0; is_included && i < count; i++)
        to->members[to->size++] = from->members[ranks[i]];
    for (int i = 0; !is_included && i < from->size; i++)
        if (position(ranks, count, i) == MPI_UNDEFINED) to->members[to->size++] = from->members[i];
}

static void select_ranks(struct model *to, const struct model *from, bool is_included) {
    int ranks[MOST] = {0}, count = random_between(&state, 0, from->size);
    for (int i = 0; i < from->size; i++) {
        int other = random_between(&state, 0, i);
        ranks[i] = ranks[other];
        ranks[other] = i;
    }
    (is_included ? MPI_Group_incl : MPI_Group_excl)(from->handle, count, ranks, &to->handle);
    apply_ranks(to, from, is_included, count, ranks);
}

static void select_ranges(struct model *to, const struct model *from, bool is_included) {
    int ranges[MOST][3], range_count = 0, ranks[2 * MOST], count = 0;
    for (int attempt = 0; attempt < 3 && from->size > 0; attempt++) {
        int first = random_between(&state, 0, from->size - 1), added = 0;
        int last = random_between(&state, 0, from->size - 1);
        int stride = random_between(&state, 1, 3) * (last < first ? -1 : 1);
        bool repeats = false;
        for (int rank = first; stride > 0 ? rank <= last : rank >= last; rank += stride) {
            repeats |= position(ranks, count, rank) != MPI_UNDEFINED;
            ranks[count + added++] = rank;
        }
        if (repeats) continue;
        count += added;
        ranges[range_count][0] = first;
        ranges[range_count][1] = last;
        ranges[range_count++][2] = stride;
    }
    (is_included ? MPI_Group_range_incl : MPI_Group_range_excl)(from->handle, range_count, ranges,
                                                                &to->handle);
    apply_ranks(to, from, is_included, count, ranks);
}

static struct model derive(const struct model *a, const struct model *b) {
    struct model result = {0};
    int operation = random_between(&state, 0, 6);
    if (operation == 0) {
        result = *a;
        append_if(&result, b, a, false);
        MPI_Group_union(a->handle, b->handle, &result.handle);
    } else if (operation <= 2) {
        append_if(&result, a, b, operation == 1);
        (operation == 1 ? MPI_Group_intersection : MPI_Group_difference)(a->handle, b->handle,
                                                                         &result.handle);
    } else {
        (operation <= 4 ? select_ranks : select_ranges)(&result, a, operation % 2);
    }
    return result;
}

static void expect_relation(const struct model *a, const struct model *b) {
    int size, rank, relation, ranks[MOST + 1], translated[MOST + 1];
    MPI_Group_size(a->handle, &size);
    MPI_Group_rank(a->handle, &rank);
    EXPECT_EQUAL(size, a->size);
    EXPECT_EQUAL(rank, rank_in(a, world_rank));
    EXPECT_EQUAL(a->handle == MPI_GROUP_EMPTY, size == 0);
    for (int i = 0; i <= size; i++) ranks[i] = i < size ? i : MPI_PROC_NULL;
    MPI_Group_translate_ranks(a->handle, size + 1, ranks, b->handle, translated);
    EXPECT_EQUAL(translated[size], MPI_PROC_NULL);
    bool is_similar = size == b->size, is_same = is_similar;
    for (int i = 0; i < size; i++) {
        EXPECT_EQUAL(translated[i], rank_in(b, a->members[i]));
        is_similar &= translated[i] != MPI_UNDEFINED;
        is_same &= translated[i] == i;
    }
    MPI_Group_compare(a->handle, b->handle, &relation);
    EXPECT_EQUAL(relation, is_same ? MPI_IDENT : is_similar ? MPI_SIMILAR : MPI_UNEQUAL);
}

static void test_algebra(void) {
    struct model world = {world_group, world_size, {0, 1, 2, 3, 4, 5, 6, 7}}, pool[POOL];
    for (int i = 0; i < POOL; i++) pool[i] = derive(&world, &world);
    for (int round = 0; round < 3000; round++) {
        struct model *a = &pool[random_between(&state, 0, POOL - 1)], *b = &pool[round % POOL];
        struct model result = derive(round % 4 ? a : &world, b);
        expect_relation(&result, &world);
        expect_relation(&result, a);
        expect_relation(b, &result);
        MPI_Group_free(&b->handle);
        EXPECT(b->handle == MPI_GROUP_NULL);
        *b = result;
    }
    for (int i = 0; i < POOL; i++) MPI_Group_free(&pool[i].handle);
}

static void test_errors(void) {
    MPI_Group all = world_group, made, successor;
    int out;
    errors_return();
    EXPECT_ERROR(MPI_Group_incl(all, 2, (int[]){0, 0}, &made), MPI_ERR_RANK,
                 "ranks[1] names rank 0 a second time");
    EXPECT_ERROR(MPI_Group_excl(all, 1, &world_size, &made), MPI_ERR_RANK, "the group's size is");
    EXPECT_ERROR(MPI_Group_range_incl(all, 1, (int[][3]){{0, 0, 0}}, &made), MPI_ERR_ARG,
                 "stride 0");
    EXPECT_ERROR(MPI_Group_range_incl(all, 1, (int[][3]){{0, INT_MAX, INT_MIN}}, &made),
                 MPI_ERR_ARG, "cannot lead");
    EXPECT_ERROR(MPI_Group_range_excl(all, 1, (int[][3]){{0, INT_MAX, 1}}, &made), MPI_ERR_RANK,
                 "ranges[0]");
    EXPECT_ERROR(MPI_Group_translate_ranks(all, 1, (int[]){-1}, all, &out), MPI_ERR_RANK, "ranks1");
    EXPECT_ERROR(MPI_Group_size(MPI_GROUP_NULL, &out), MPI_ERR_GROUP, "MPI_GROUP_NULL");

    MPI_Group_incl(all, 1, (int[]){0}, &made);
    MPI_Group_free(&(MPI_Group){made});
    MPI_Group_incl(all, 1, (int[]){0}, &successor);
    EXPECT_ERROR(MPI_Group_size(made, &out), MPI_ERR_GROUP, "has been freed");
    MPI_Group_free(&successor);
}

int main(void) {
    test_start();
    EXPECT(world_size <= MOST);
    state = random_seed();
    MPI_Comm_group(WORLD, &world_group);
    test_algebra();
    test_errors();
    MPI_Group_free(&world_group);
    return test_finish();
}
