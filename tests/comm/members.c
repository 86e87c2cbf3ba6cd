#include "members.h"

struct members members_of_world(void) {
    EXPECT(world_size <= MOST);
    return (struct members){world_size, {0, 1, 2, 3, 4, 5, 6, 7}};
}

int rank_among(const struct members *members, int world) {
    for (int i = 0; i < members->size; i++)
        if (members->ranks[i] == world) return i;
    return -1;
}

struct members members_split(const struct members *parent, const int *colors, const int *keys,
                             int color) {
    struct members result = {0};
    for (int i = 0; i < parent->size && color != MPI_UNDEFINED; i++) {
        int member = parent->ranks[i];
        if (colors[member] != color) continue;
        int place = result.size++;
        for (; place > 0 && keys[result.ranks[place - 1]] > keys[member]; place--)
            result.ranks[place] = result.ranks[place - 1];
        result.ranks[place] = member;
    }
    return result;
}

MPI_Group group_of(const struct members *members) {
    MPI_Group world, group;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, members->size, members->ranks, &group);
    MPI_Group_free(&world);
    return group;
}

static void expect_group(MPI_Group actual, const struct members *members) {
    MPI_Group expected = group_of(members);
    int relation;
    MPI_Group_compare(actual, expected, &relation);
    EXPECT_EQUAL(relation, MPI_IDENT);
    MPI_Group_free(&actual);
    MPI_Group_free(&expected);
}

static void expect_traffic(MPI_Comm comm, const struct members *peers) {
    MPI_Request sends[MOST];
    int gathered[MOST];
    for (int i = 0; i < peers->size; i++) MPI_Isend(&world_rank, 1, MPI_INT, i, 0, comm, &sends[i]);
    for (int i = 0; i < peers->size; i++) {
        int sender;
        MPI_Status status;
        MPI_Recv(&sender, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
        EXPECT_EQUAL(sender, peers->ranks[status.MPI_SOURCE]);
    }
    MPI_Waitall(peers->size, sends, MPI_STATUSES_IGNORE);
    MPI_Allgather(&world_rank, 1, MPI_INT, gathered, 1, MPI_INT, comm);
    for (int i = 0; i < peers->size; i++) EXPECT_EQUAL(gathered[i], peers->ranks[i]);
}

void expect_members(MPI_Comm comm, const struct members *local, const struct members *remote) {
    bool exists = rank_among(local, world_rank) >= 0 && (!remote || remote->size > 0);
    EXPECT_EQUAL(comm != MPI_COMM_NULL, exists);
    if (!exists) return;
    int rank, size, is_inter;
    MPI_Group group;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Comm_test_inter(comm, &is_inter);
    EXPECT_EQUAL(rank, rank_among(local, world_rank));
    EXPECT_EQUAL(size, local->size);
    EXPECT_EQUAL(is_inter, remote != NULL);
    MPI_Comm_group(comm, &group);
    expect_group(group, local);
    if (remote) {
        EXPECT(!MPI_Comm_remote_size(comm, &size) && size == remote->size);
        MPI_Comm_remote_group(comm, &group);
        expect_group(group, remote);
    }
    expect_traffic(comm, remote ?: local);
}

void free_unless_null(MPI_Comm *comm) {
    if (*comm != MPI_COMM_NULL) EXPECT(!MPI_Comm_free(comm) && *comm == MPI_COMM_NULL);
}
