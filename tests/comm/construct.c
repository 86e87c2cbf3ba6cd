/* Every constructor, on random intra- and intercommunicators. All ranks draw the same numbers. */
#include "members.h"

#include <limits.h>

enum { ROUNDS = 25, COPIES = 5 };

struct known_comm {
    MPI_Comm handle;
    struct members local, remote; /* no remote members in an intracommunicator */
};

struct wishes {
    int colors[MOST], keys[MOST];
};

static const struct members *remote_of(const struct known_comm *comm) {
    return comm->remote.size ? &comm->remote : NULL;
}

static struct wishes draw_wishes(uint64_t *state) {
    static const int colors[] = {0, 0, INT_MAX, MPI_UNDEFINED, 7};
    static const int keys[] = {INT_MIN, -1, 0, 0, 1, INT_MAX};
    struct wishes wishes;
    int variety = random_between(state, 0, LENGTH(colors) - 1);
    for (int i = 0; i < MOST; i++) {
        wishes.colors[i] = colors[random_between(state, 0, variety)];
        wishes.keys[i] = keys[random_between(state, 0, LENGTH(keys) - 1)];
    }
    return wishes;
}

static void expect_part(const struct known_comm *parent, MPI_Comm part, const struct wishes *wishes,
                        int color) {
    struct members local = members_split(&parent->local, wishes->colors, wishes->keys, color);
    struct members remote = members_split(&parent->remote, wishes->colors, wishes->keys, color);
    expect_members(part, &local, remote_of(parent) ? &remote : NULL);
    free_unless_null(&part);
}

static void test_parts(const struct known_comm *parent, struct wishes wishes) {
    MPI_Comm part;
    int color = wishes.colors[world_rank];
    MPI_Comm_split(parent->handle, color, wishes.keys[world_rank], &part);
    expect_part(parent, part, &wishes, color);

    if (remote_of(parent)) color = 0;
    struct members chosen = members_split(&parent->local, wishes.colors, wishes.keys, color);
    MPI_Group group = group_of(&chosen);
    MPI_Comm_create(parent->handle, group, &part);
    expect_part(parent, part, &wishes, color);
    if (!remote_of(parent)) {
        MPI_Comm_create_group(parent->handle, group, INT_MAX, &part);
        expect_part(parent, part, &wishes, color);
    }
    MPI_Group_free(&group);
}

/* Equal envelopes on all the copies, received in the opposite order. */
static void expect_separate_contexts(const MPI_Comm *copies, int peer_count) {
    static const int numbers[COPIES] = {0, 1, 2, 3, 4};
    MPI_Request sends[COPIES * MOST];
    int count = 0, number;
    for (int i = 0; i < COPIES; i++)
        for (int peer = 0; peer < peer_count; peer++)
            MPI_Isend(&numbers[i], 1, MPI_INT, peer, 0, copies[i], &sends[count++]);
    for (int i = COPIES - 1; i >= 0; i--)
        for (int peer = 0; peer < peer_count; peer++) {
            MPI_Recv(&number, 1, MPI_INT, peer, 0, copies[i], MPI_STATUS_IGNORE);
            EXPECT_EQUAL(number, i);
        }
    MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
}

static void test_copies(const struct known_comm *parent) {
    MPI_Comm copies[COPIES] = {parent->handle};
    MPI_Request requests[3];
    MPI_Comm_idup(parent->handle, &copies[1], &requests[0]);
    MPI_Comm_idup_with_info(parent->handle, MPI_INFO_NULL, &copies[2], &requests[1]);
    MPI_Comm_dup(parent->handle, &copies[3]);
    MPI_Comm_idup(copies[3], &copies[4], &requests[2]);
    for (int i = 0; i < 3; i++) MPI_Wait(&requests[(i + world_rank) % 3], MPI_STATUS_IGNORE);
    expect_separate_contexts(copies, parent->remote.size ?: parent->local.size);
    expect_members(copies[1], &parent->local, remote_of(parent));
    for (int i = 0; i < COPIES; i++) {
        int relation;
        MPI_Comm_compare(parent->handle, copies[i], &relation);
        EXPECT_EQUAL(relation, i ? MPI_CONGRUENT : MPI_IDENT);
        if (i) MPI_Comm_free(&copies[i]);
    }
}

static void test_merge(const struct known_comm *inter, bool is_high, bool is_remote_high) {
    MPI_Comm merged;
    int rank;
    MPI_Intercomm_merge(inter->handle, is_high ? world_rank + 1 : 0, &merged);
    MPI_Comm_rank(merged, &rank);
    bool is_first = rank == rank_among(&inter->local, world_rank);
    if (is_high != is_remote_high) EXPECT_EQUAL(is_first, !is_high);
    struct members all = is_first ? inter->local : inter->remote;
    const struct members *second = is_first ? &inter->remote : &inter->local;
    for (int i = 0; i < second->size; i++) all.ranks[all.size++] = second->ranks[i];
    expect_members(merged, &all, NULL);
    MPI_Comm_free(&merged);
}

static void test_round(uint64_t *state) {
    struct members world = members_of_world();
    struct wishes sides = draw_wishes(state);
    for (int i = 0; i < MOST; i++) sides.colors[i] = random_between(state, 0, 2) == 0;
    int side = sides.colors[world_rank];
    struct known_comm half = {.local = members_split(&world, sides.colors, sides.keys, side)};
    MPI_Comm_split(WORLD, side, sides.keys[world_rank], &half.handle);
    test_parts(&half, draw_wishes(state));
    test_copies(&half);

    struct known_comm inter = {.local = half.local,
                               .remote = members_split(&world, sides.colors, sides.keys, !side)};
    if (inter.remote.size) {
        int pick = random_between(state, 0, 1000), leader = pick % inter.local.size;
        bool is_leader = inter.local.ranks[leader] == world_rank;
        MPI_Intercomm_create(half.handle, leader, is_leader ? WORLD : MPI_COMM_NULL,
                             inter.remote.ranks[pick % inter.remote.size], pick, &inter.handle);
        expect_members(inter.handle, &inter.local, &inter.remote);
        test_parts(&inter, draw_wishes(state));
        test_copies(&inter);
        int highs = random_between(state, 0, 3);
        test_merge(&inter, highs >> side & 1, highs >> !side & 1);
        MPI_Comm_free(&inter.handle);
    }
    MPI_Comm_free(&half.handle);
}

static void test_comparison(void) {
    MPI_Comm reversed;
    int relation;
    MPI_Comm_split(WORLD, 0, -world_rank, &reversed);
    MPI_Comm_compare(WORLD, reversed, &relation);
    EXPECT_EQUAL(relation, world_size > 1 ? MPI_SIMILAR : MPI_CONGRUENT);
    MPI_Comm_compare(MPI_COMM_SELF, reversed, &relation);
    EXPECT_EQUAL(relation, world_size > 1 ? MPI_UNEQUAL : MPI_CONGRUENT);
    MPI_Comm_free(&reversed);
}

static void test_free_while_pending(void) {
    MPI_Comm comm, child;
    MPI_Request requests[3];
    int received = -1, previous = (world_rank + world_size - 1) % world_size;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Irecv(&received, 1, MPI_INT, previous, 0, comm, &requests[0]);
    MPI_Issend(&world_rank, 1, MPI_INT, (world_rank + 1) % world_size, 0, comm, &requests[1]);
    MPI_Comm_idup(comm, &child, &requests[2]);
    MPI_Comm_free(&(MPI_Comm){comm});
    EXPECT_ERROR(MPI_Barrier(comm), MPI_ERR_COMM, "has been freed");
    EXPECT(!MPI_Waitall(3, requests, MPI_STATUSES_IGNORE) && received == previous);
    EXPECT(!MPI_Barrier(child) && !MPI_Comm_free(&child));
}

static void test_errors(void) {
    MPI_Comm made = MPI_COMM_NULL;
    MPI_Group all;
    MPI_Comm_group(WORLD, &all);
    EXPECT_ERROR(MPI_Comm_free(&(MPI_Comm){WORLD}), MPI_ERR_COMM, "MPI_COMM_WORLD is predefined");
    EXPECT_ERROR(MPI_Comm_create_group(WORLD, all, MPI_ANY_TAG, &made), MPI_ERR_TAG, "tag is -2");
    EXPECT_ERROR(MPI_Intercomm_merge(WORLD, 0, &made), MPI_ERR_COMM, "must be an intercomm");
    EXPECT_ERROR(MPI_Intercomm_create(WORLD, 9, WORLD, 0, 0, &made), MPI_ERR_RANK, "local_leader");
    EXPECT_ERROR(MPI_Intercomm_create(WORLD, 0, WORLD, 0, 0, &made), MPI_ERR_RANK,
                 world_rank ? "failed on local_leader" : "in the local group");

    int error = MPI_Comm_split(WORLD, world_rank ? 1 : -1, 0, &made);
    if (world_rank == 0) EXPECT_ERROR(error, MPI_ERR_ARG, "color is -1");
    EXPECT_EQUAL(made != MPI_COMM_NULL, world_rank != 0);
    free_unless_null(&made);
    if (world_size > 1) {
        EXPECT_ERROR(MPI_Comm_create(MPI_COMM_SELF, all, &made), MPI_ERR_GROUP,
                     "not in MPI_COMM_SELF");
        error = MPI_Comm_create(WORLD, world_rank ? all : MPI_GROUP_EMPTY, &made);
        if (world_rank) EXPECT_ERROR(error, MPI_ERR_GROUP, "did not all pass");
    }
    MPI_Group_free(&all);
}

int main(void) {
    test_start();
    uint64_t state = random_seed();
    for (int round = 0; round < ROUNDS; round++) test_round(&state);
    test_comparison();
    errors_return();
    test_free_while_pending();
    test_errors();
    return test_finish();
}
