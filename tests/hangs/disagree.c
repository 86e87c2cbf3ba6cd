/* The ranks make the calls that the arguments name, so that a test can let them differ.
 * Usage: disagree [dup|inter] CALL...   where a CALL is NAME[,COUNT[,ROOT]], or several of those
 * joined by "/": one for rank 0, and one for all the others. A NAME may end in "*REPEATS".
 * For a user-defined operation, ROOT says whether it commutes. */
#include "support/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 1 << 20 };

static int in[MOST], out[MOST];
static MPI_Comm comm;
static MPI_Request forgotten;

static void add(void *from, void *to, int *count, MPI_Datatype *type) {
    MPI_Reduce_local(from, to, *count, *type, MPI_SUM);
}

/* A sum that comes back must be right. */
static void add_by_own_operation(bool everywhere, int count, int commutes) {
    MPI_Op op;
    MPI_Op_create(add, commutes, &op);
    for (int i = 0; i < count; i++) in[i] = 1 << world_rank;
    if (everywhere)
        MPI_Allreduce(in, out, count, MPI_INT, op, comm);
    else
        MPI_Reduce(in, out, count, MPI_INT, op, 0, comm);
    for (int i = 0; (everywhere || !world_rank) && i < count; i++)
        EXPECT_EQUAL(out[i], (1 << world_size) - 1);
    MPI_Op_free(&op);
}

static void make_call(const char *name, int count, int root) {
    MPI_Request request = MPI_REQUEST_NULL;
    int rank = world_rank, next = (rank + 1) % world_size;
    if (!strcmp(name, "barrier")) MPI_Barrier(comm);
    if (!strcmp(name, "bcast")) MPI_Bcast(in, count, MPI_INT, root < 0 ? rank : root, comm);
    if (!strcmp(name, "reduce")) MPI_Reduce(in, out, count, MPI_INT, MPI_SUM, root, comm);
    if (!strcmp(name, "gather")) MPI_Gather(in, count, MPI_INT, out, count, MPI_INT, root, comm);
    if (!strcmp(name, "sum")) MPI_Allreduce(in, out, count, MPI_INT, MPI_SUM, comm);
    if (!strcmp(name, "max")) MPI_Allreduce(in, out, count, MPI_INT, MPI_MAX, comm);
    if (!strcmp(name, "own_sum")) add_by_own_operation(true, count, root);
    if (!strcmp(name, "own_reduce")) add_by_own_operation(false, count, root);
    if (!strcmp(name, "scan")) MPI_Scan(in, out, count, MPI_INT, MPI_SUM, comm);
    if (!strcmp(name, "exscan")) MPI_Exscan(in, out, count, MPI_INT, MPI_SUM, comm);
    if (!strcmp(name, "ibcast")) MPI_Ibcast(in, count, MPI_INT, root, comm, &request);
    if (!strcmp(name, "free")) MPI_Comm_free(&comm);
    if (!strcmp(name, "send")) MPI_Send(in, count, MPI_INT, next, 5, comm);
    if (!strcmp(name, "irecv")) MPI_Irecv(out, count, MPI_INT, next, 6, comm, &forgotten);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void follow(char *step) {
    char *others = strchr(step, '/');
    if (others) *others++ = '\0';
    char *rest = world_rank && others ? others : step, *call = strsep(&rest, ",");
    long count = rest ? strtol(strsep(&rest, ","), NULL, 10) : 1;
    long root = rest ? strtol(rest, NULL, 10) : 0;
    const char *name = strsep(&call, "*");
    for (long left = call ? strtol(call, NULL, 10) : 1; left > 0; left--)
        make_call(name, (int)count, (int)root);
}

int main(int argc, char **argv) {
    test_start();
    comm = WORLD;
    if (argc > 1 && !strcmp(argv[1], "dup")) {
        MPI_Comm_dup(WORLD, &comm);
        MPI_Comm_set_name(comm, "copy");
    } else if (argc > 1 && !strcmp(argv[1], "inter")) {
        MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, !world_rank, 0, &comm);
    }
    for (int i = 1; i < argc; i++) follow(argv[i]);
    return MPI_Finalize();
}
