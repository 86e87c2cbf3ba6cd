/* What a duplicate can do before the request of its MPI_Comm_idup is complete. */
#include "support/check.h"

#include <string.h>

static int handled;

static void count_error(MPI_Comm *comm, int *error, ...) {
    EXPECT(*comm != MPI_COMM_NULL && *error != MPI_SUCCESS);
    handled++;
}

static void describe(MPI_Comm comm, MPI_Comm parent) {
    int rank, size, is_inter, relation, kind, source, dest;
    MPI_Group group;
    EXPECT(!MPI_Comm_rank(comm, &rank) && rank == world_rank);
    EXPECT(!MPI_Comm_size(comm, &size) && size == world_size);
    EXPECT(!MPI_Comm_test_inter(comm, &is_inter) && !is_inter);
    EXPECT(!MPI_Comm_compare(comm, parent, &relation) && relation == MPI_CONGRUENT);
    EXPECT(!MPI_Comm_group(comm, &group) && !MPI_Group_free(&group));
    EXPECT(!MPI_Topo_test(comm, &kind) && kind == MPI_CART);
    EXPECT(!MPI_Cart_shift(comm, 0, 1, &source, &dest) && dest == (world_rank + 1) % world_size);
}

static void decorate(MPI_Comm comm, int key) {
    MPI_Errhandler handler;
    MPI_Info info;
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    EXPECT(!MPI_Comm_set_errhandler(comm, handler) && !MPI_Comm_set_name(comm, "early"));
    EXPECT(!MPI_Comm_set_attr(comm, key, &handled) && !MPI_Comm_set_info(comm, info));
    MPI_Info_free(&info);
    MPI_Errhandler_free(&handler);
}

static void expect_decorated(MPI_Comm comm, int key) {
    char text[MPI_MAX_OBJECT_NAME];
    int length, flag, before = handled, *value;
    MPI_Info info;
    EXPECT(!MPI_Comm_get_name(comm, text, &length) && !strcmp(text, "early"));
    EXPECT(!MPI_Comm_get_attr(comm, key, &value, &flag) && flag && value == &handled);
    EXPECT(!MPI_Comm_get_info(comm, &info));
    MPI_Info_get_string(info, "mpi_assert_no_any_tag", &(int){sizeof text}, text, &flag);
    EXPECT(flag && !strcmp(text, "true") && !MPI_Info_free(&info));
    EXPECT(!MPI_Comm_call_errhandler(comm, MPI_ERR_OTHER));
    EXPECT_ERROR(MPI_Comm_remote_size(comm, &length), MPI_ERR_COMM, "must be an intercomm");
    EXPECT_EQUAL(handled, before + 2);
}

static void expect_unable_to_communicate(MPI_Comm comm) {
    MPI_Comm other;
    const char *words = "complete the request of its MPI_Comm_idup";
    EXPECT_ERROR(MPI_Send(NULL, 0, MPI_INT, 0, 0, comm), MPI_ERR_COMM, words);
    EXPECT_ERROR(MPI_Cart_sub(comm, (int[]){true}, &other), MPI_ERR_COMM, words);
    EXPECT_ERROR(MPI_Comm_free(&comm), MPI_ERR_COMM, words);
}

/* The late rank starts only after the others have used their handles. */
static void test_with_late_rank(MPI_Comm ring, int late, int key) {
    MPI_Comm comm;
    MPI_Request request;
    if (world_rank == late) MPI_Barrier(WORLD);
    MPI_Comm_idup(ring, &comm, &request);
    describe(comm, ring);
    decorate(comm, key);
    expect_decorated(comm, key);
    if (world_rank != late) {
        expect_unable_to_communicate(comm);
        MPI_Barrier(WORLD);
    }
    EXPECT(!MPI_Wait(&request, MPI_STATUS_IGNORE) && !MPI_Barrier(comm));
    expect_decorated(comm, key);
    MPI_Comm stale = comm;
    EXPECT(!MPI_Comm_free(&comm));
    EXPECT_ERROR(MPI_Comm_set_name(stale, "late"), MPI_ERR_COMM, "has been freed");
}

int main(void) {
    test_start();
    errors_return();
    MPI_Comm ring;
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Cart_create(WORLD, 1, &world_size, (int[]){true}, false, &ring);
    for (int late = 0; late < world_size; late++) test_with_late_rank(ring, late, key);
    MPI_Comm_free(&ring);
    MPI_Comm_free_keyval(&key);
    return test_finish();
}
