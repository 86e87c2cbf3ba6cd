/* What a job costs as one thing in it grows. Prints the seconds that a case takes, and the MiB that
 * all ranks together hold at its end. Usage: growth CASE COUNT */
#include "memory.h"

#include <mpi.h>

static int rank, ranks;
static double start;

static void *allocate(int count, size_t size) {
    void *memory = calloc((size_t)count, size);
    if (!memory) abort();
    return memory;
}

static void report(void) {
    double seconds = MPI_Wtime() - start, ours = proportional_mebibytes(), all;
    MPI_Allreduce(&ours, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) printf("%f %f\n", seconds, all);
}

/* Ten steps of a solver: a halo, and a sum. */
static void many_ranks(int count) {
    double sum = count, halo;
    for (int step = 0; step < 10; step++) {
        MPI_Sendrecv(&sum, 1, MPI_DOUBLE, (rank + 1) % ranks, 0, &halo, 1, MPI_DOUBLE,
                     (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Allreduce(&halo, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    report();
}

/* All receives are posted first, and matched last first. */
static void many_requests(int count) {
    MPI_Request *requests = allocate(count, sizeof(MPI_Request));
    for (int tag = 0; rank == 0 && tag < count; tag++)
        MPI_Irecv(NULL, 0, MPI_BYTE, 1, tag, MPI_COMM_WORLD, &requests[tag]);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int tag = count - 1; rank == 1 && tag >= 0; tag--)
        MPI_Isend(NULL, 0, MPI_BYTE, 0, tag, MPI_COMM_WORLD, &requests[tag]);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    report();
    free(requests);
}

static void many_communicators(int count) {
    MPI_Comm *comms = allocate(count, sizeof(MPI_Comm));
    for (int i = 0; i < count; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < count; i++) MPI_Barrier(comms[i]);
    report();
    for (int i = 0; i < count; i++) MPI_Comm_free(&comms[i]);
    free(comms);
}

/* Builds an irregular type, and sends one of it. */
static void many_blocks(int count) {
    int *lengths = allocate(count, sizeof(int)), *places = allocate(count, sizeof(int));
    char *data = allocate(count, 16);
    for (int i = 0; i < count; i++) {
        lengths[i] = 1 + i % 7;
        places[i] = 16 * i + i % 5;
    }
    MPI_Datatype type;
    MPI_Type_indexed(count, lengths, places, MPI_CHAR, &type);
    MPI_Type_commit(&type);
    MPI_Sendrecv_replace(data, 1, type, !rank, 0, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    report();
    MPI_Type_free(&type);
    free(lengths);
    free(places);
    free(data);
}

static void many_attributes(int count) {
    int *keys = allocate(count, sizeof(int)), found;
    void *value;
    MPI_Comm copy;
    for (int i = 0; i < count; i++) {
        MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keys[i], NULL);
        MPI_Comm_set_attr(MPI_COMM_WORLD, keys[i], &keys[i]);
    }
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    for (int i = 0; i < count; i++) MPI_Comm_get_attr(copy, keys[i], &value, &found);
    report();
    MPI_Comm_free(&copy);
    free(keys);
}

/* Attached from the highest address down. */
static void many_regions(int count) {
    double *memory = allocate(count, 2 * sizeof(double));
    MPI_Win window;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for (long i = count - 1; i >= 0; i--) MPI_Win_attach(window, &memory[2 * i], sizeof *memory);
    for (long i = 0; i < count; i++) MPI_Win_detach(window, &memory[2 * i]);
    report();
    MPI_Win_free(&window);
    free(memory);
}

/* Rank 0 loops over all its receives until rank 1's messages have come. */
static void poll_requests(int count, int uses_waitsome) {
    MPI_Request *requests = allocate(count, sizeof(MPI_Request));
    int *indices = allocate(count, sizeof(int)), done = 0;
    for (int i = 0; rank == 0 && i < count; i++)
        MPI_Irecv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; rank == 1 && i < count; i++) MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    while (rank == 0 && uses_waitsome && done != MPI_UNDEFINED)
        MPI_Waitsome(count, requests, &done, indices, MPI_STATUSES_IGNORE);
    while (rank == 0 && !done) MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE);
    report();
    free(indices);
    free(requests);
}

static void many_to_testall(int count) { poll_requests(count, 0); }
static void many_to_waitsome(int count) { poll_requests(count, 1); }

/* Sends that have reached their receiver, and then receives, each cancelled last first. */
static void many_cancels(int count) {
    MPI_Request *requests = allocate(count, sizeof(MPI_Request));
    for (int are_sends = 1; are_sends >= 0; are_sends--) {
        for (int i = 0; i < count; i++)
            if (are_sends)
                MPI_Issend(NULL, 0, MPI_BYTE, !rank, i, MPI_COMM_WORLD, &requests[i]);
            else
                MPI_Irecv(NULL, 0, MPI_BYTE, !rank, i, MPI_COMM_WORLD, &requests[i]);
        MPI_Sendrecv_replace(NULL, 0, MPI_BYTE, !rank, count, !rank, count, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
        for (int i = count - 1; i >= 0; i--) MPI_Cancel(&requests[i]);
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    report();
    free(requests);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(int count);
    } cases[] = {{"ranks", many_ranks},
                 {"requests", many_requests},
                 {"communicators", many_communicators},
                 {"blocks", many_blocks},
                 {"attributes", many_attributes},
                 {"regions", many_regions},
                 {"testall", many_to_testall},
                 {"waitsome", many_to_waitsome},
                 {"cancels", many_cancels}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Barrier(MPI_COMM_WORLD);
    start = MPI_Wtime();
    for (size_t i = 0; argc > 2 && i < sizeof cases / sizeof *cases; i++)
        if (!strcmp(argv[1], cases[i].name)) cases[i].run((int)strtol(argv[2], NULL, 10));
    return MPI_Finalize();
}
