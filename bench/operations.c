/* Times MPI operations, on any MPI 4 library. Prints a line for each: name, bytes, microseconds,
 * and on two ranks the nanoseconds that a cache line takes between them, before and after.
 * Data is written before it is sent and read once it arrives, as programs do, because a benchmark
 * that skips this measures lines that never leave a cache.
 * Usage: operations pair|window|collective|pattern [NAME [BYTES ...]] */
#include <mpi.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KIB = 1024, MIB = KIB * KIB, BURST = 64, QUEUE_DEPTH = 4096, TRIALS = 7, MOST_SIZES = 4 };
enum { DOUBLES_PER_LINE = 8, WINDOW_BYTES = 4 * MIB };
static const double trial_seconds = 0.005;

static int rank, ranks;
static double *source, *target;

static void stamp(double *data, long length, double value) {
    for (long i = 0; i < length; i += DOUBLES_PER_LINE) data[i] = value;
}

static void verify(const double *data, long length, double value) {
    bool right = true;
    for (long i = 0; i < length; i += DOUBLES_PER_LINE) right &= data[i] == value;
    if (right) return;
    fprintf(stderr, "rank %d got a wrong value\n", rank);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Each operation does round `round` on `n` doubles. */

static void bounce(int n, int round, int count, MPI_Datatype type) {
    if (rank == round % 2) {
        stamp(source, n, round);
        MPI_Send(source, count, type, !rank, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(target, count, type, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        verify(target, n, round);
    }
}

static void latency(int n, int round) { bounce(n, round, n, MPI_DOUBLE); }

static void strided_latency(int n, int round) {
    static MPI_Datatype alternate;
    static int length;
    if (length != n) {
        MPI_Type_vector(length = n, 1, 2, MPI_DOUBLE, &alternate);
        MPI_Type_commit(&alternate);
    }
    bounce(2 * n, round, 1, alternate);
}

static void burst(int n, int round) {
    MPI_Request requests[BURST];
    for (long i = 0; i < BURST; i++)
        if (rank == 0) {
            stamp(source + i * n, n, round);
            MPI_Isend(source + i * n, n, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &requests[i]);
        } else {
            MPI_Irecv(target + i * n, n, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[i]);
        }
    MPI_Waitall(BURST, requests, MPI_STATUSES_IGNORE);
    for (long i = 0; rank == 1 && i < BURST; i++) verify(target + i * n, n, round);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void reversed_queue(int n, int round) {
    static MPI_Request requests[QUEUE_DEPTH];
    for (long tag = 0; rank == 1 && tag < QUEUE_DEPTH; tag++)
        MPI_Irecv(target + tag * n, n, MPI_DOUBLE, 0, (int)tag, MPI_COMM_WORLD, &requests[tag]);
    stamp(source, n, round);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int tag = QUEUE_DEPTH - 1; rank == 0 && tag >= 0; tag--)
        MPI_Send(source, n, MPI_DOUBLE, 1, tag, MPI_COMM_WORLD);
    if (rank == 1) MPI_Waitall(QUEUE_DEPTH, requests, MPI_STATUSES_IGNORE);
    for (long tag = 0; rank == 1 && tag < QUEUE_DEPTH; tag++) verify(target + tag * n, n, round);
}

static MPI_Win allocated_window, created_window;

/* Rank 1 waits in the collective that ends the trial. */
static void put_and_get(MPI_Win window, int n, int round) {
    if (rank != 0) return;
    stamp(source, n, round);
    MPI_Put(source, n, MPI_DOUBLE, 1, 0, n, MPI_DOUBLE, window);
    MPI_Win_flush(1, window);
    MPI_Get(target, n, MPI_DOUBLE, 1, 0, n, MPI_DOUBLE, window);
    MPI_Win_flush(1, window);
    verify(target, n, round);
}

static void put_get_allocated(int n, int round) { put_and_get(allocated_window, n, round); }
static void put_get_created(int n, int round) { put_and_get(created_window, n, round); }

static void open_windows(void) {
    static double exposed[WINDOW_BYTES / sizeof(double)];
    void *base;
    MPI_Win_allocate(WINDOW_BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &allocated_window);
    MPI_Win_create(exposed, WINDOW_BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &created_window);
    MPI_Win_lock_all(0, allocated_window);
    MPI_Win_lock_all(0, created_window);
}

static void close_windows(void) {
    MPI_Win_unlock_all(allocated_window);
    MPI_Win_unlock_all(created_window);
    MPI_Win_free(&allocated_window);
    MPI_Win_free(&created_window);
}

static void shift(int n, int round) {
    stamp(source, n, round);
    MPI_Sendrecv(source, n, MPI_DOUBLE, (rank + 1) % ranks, 0, target, n, MPI_DOUBLE,
                 (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    verify(target, n, round);
}

/* The same from and to MPI_Alloc_mem's memory. */
static void shared_shift(int n, int round) {
    static double *shared;
    double *own_source = source, *own_target = target;
    if (!shared) MPI_Alloc_mem(2L * WINDOW_BYTES, MPI_INFO_NULL, &shared);
    source = shared, target = shared + n;
    shift(n, round);
    source = own_source, target = own_target;
}

static void neighbors(int n, int round) {
    static MPI_Comm circle = MPI_COMM_NULL;
    if (circle == MPI_COMM_NULL) MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &(int){1}, 0, &circle);
    stamp(source, n, round);
    MPI_Neighbor_allgather(source, n, MPI_DOUBLE, target, n, MPI_DOUBLE, circle);
    verify(target + n, n, round);
}

static void scan(int n, int round) {
    stamp(source, n, round);
    MPI_Scan(source, target, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    verify(target, n, (double)round * (rank + 1));
}

static void window_use_free(int n, int round) {
    MPI_Win brief;
    stamp(source, n, round);
    MPI_Win_create(target, n * (MPI_Aint)sizeof *target, sizeof *target, MPI_INFO_NULL,
                   MPI_COMM_WORLD, &brief);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, brief);
    MPI_Put(source, n, MPI_DOUBLE, (rank + 1) % ranks, 0, n, MPI_DOUBLE, brief);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, brief);
    MPI_Win_free(&brief);
    verify(target, n, round);
}

static void barrier(int n, int round) {
    (void)n, (void)round;
    MPI_Barrier(MPI_COMM_WORLD);
}

static void bcast(int n, int round) {
    if (rank == round % ranks) stamp(target, n, round);
    MPI_Bcast(target, n, MPI_DOUBLE, round % ranks, MPI_COMM_WORLD);
    verify(target, n, round);
}

static void allreduce(int n, int round) {
    stamp(source, n, round);
    MPI_Allreduce(source, target, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    verify(target, n, (double)ranks * round);
}

static void iallreduce(int n, int round) {
    MPI_Request request;
    stamp(source, n, round);
    MPI_Iallreduce(source, target, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    verify(target, n, (double)ranks * round);
}

static void alltoall(int n, int round) {
    for (long peer = 0; peer < ranks; peer++) stamp(source + peer * n, n, round);
    MPI_Alltoall(source, n, MPI_DOUBLE, target, n, MPI_DOUBLE, MPI_COMM_WORLD);
    for (long peer = 0; peer < ranks; peer++) verify(target + peer * n, n, round);
}

static void split_use_free(int n, int round) {
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, ranks - rank, &reversed);
    stamp(source, n, round);
    MPI_Allreduce(source, target, n, MPI_DOUBLE, MPI_SUM, reversed);
    verify(target, n, (double)ranks * round);
    MPI_Comm_free(&reversed);
}

static const struct operation {
    const char *group, *name;
    void (*run)(int n, int round);
    int messages; /* in one round */
    int sizes[MOST_SIZES];
} operations[] = {
    {"pair", "latency", latency, 1, {8, KIB, 64 * KIB, 4 * MIB}},
    {"pair", "strided-latency", strided_latency, 1, {256 * KIB}},
    {"pair", "burst", burst, BURST, {8, 4 * KIB}},
    {"pair", "reversed-queue", reversed_queue, QUEUE_DEPTH, {8}},
    {"window", "put-get-allocated", put_get_allocated, 2, {8, 64 * KIB}},
    {"window", "put-get-created", put_get_created, 2, {8, 64 * KIB}},
    {"pattern", "shift", shift, 1, {MIB}},
    {"pattern", "shared-shift", shared_shift, 1, {MIB}},
    {"pattern", "neighbors", neighbors, 1, {8, 2 * KIB}},
    {"pattern", "scan", scan, 1, {8}},
    {"pattern", "window-use-free", window_use_free, 1, {KIB}},
    {"collective", "shift", shift, 1, {16 * KIB}},
    {"collective", "barrier", barrier, 1, {0}},
    {"collective", "bcast", bcast, 1, {8, 64 * KIB}},
    {"collective", "allreduce", allreduce, 1, {8, KIB, 64 * KIB, 4 * MIB}},
    {"collective", "iallreduce", iallreduce, 1, {8, 64 * KIB}},
    {"collective", "alltoall", alltoall, 1, {8, 64 * KIB}},
    {"collective", "split-use-free", split_use_free, 1, {8}},
};

/* The slowest rank's seconds. */
static double trial(const struct operation *operation, int n, int rounds) {
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (int round = 0; round < rounds; round++) operation->run(n, round);
    double ours = MPI_Wtime() - start, slowest;
    MPI_Allreduce(&ours, &slowest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return slowest;
}

static int compare_times(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static bool is_on_one_host(void) {
    MPI_Comm host;
    int size;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &size);
    MPI_Comm_free(&host);
    return size == ranks;
}

/* A hypervisor may move two virtual cores under different L3 caches and back, which changes every
 * figure. Bouncing a counter in shared memory shows where they are now. */
static double hop_nanoseconds(void) {
    enum { WARM_UP = 1000, HOPS = 4000 };
    if (ranks != 2 || !is_on_one_host()) return 0;
    MPI_Win window;
    MPI_Aint size;
    int unit;
    _Atomic int *counter;
    MPI_Win_allocate_shared(sizeof *counter, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &counter, &window);
    *counter = 0;
    MPI_Win_shared_query(window, 0, &size, &unit, &counter);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = 0;
    for (int hop = rank; hop < WARM_UP + HOPS; hop += 2) {
        if (hop == WARM_UP) start = MPI_Wtime();
        while (atomic_load_explicit(counter, memory_order_acquire) != hop)
            if (hop < 4) MPI_Iprobe(!rank, 0, MPI_COMM_WORLD, &unit, MPI_STATUS_IGNORE);
        atomic_store_explicit(counter, hop + 1, memory_order_release);
    }
    double seconds = MPI_Wtime() - start;
    MPI_Win_free(&window);
    return seconds / HOPS * 1e9;
}

static void measure(const struct operation *operation, int bytes) {
    int n = bytes / (int)sizeof(double), rounds = 2;
    size_t length = (size_t)(operation->messages + 2 * ranks) * (size_t)n + 1;
    source = calloc(length, sizeof(double));
    target = calloc(length, sizeof(double));
    if (!source || !target) abort();
    for (int warm_up = 0; warm_up < 2; warm_up++)
        while (trial(operation, n, rounds) < trial_seconds) rounds *= 2;
    double times[TRIALS], hop_before = hop_nanoseconds();
    for (int i = 0; i < TRIALS; i++) times[i] = trial(operation, n, rounds);
    qsort(times, TRIALS, sizeof *times, compare_times);
    double each = times[TRIALS / 2] / rounds / operation->messages;
    double hop_after = hop_nanoseconds();
    if (rank == 0)
        printf("%s %d %.4f %.0f %.0f\n", operation->name, bytes, each * 1e6, hop_before, hop_after);
    free(source);
    free(target);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const char *group = argc > 1 ? argv[1] : "";
    bool has_windows = !strcmp(group, "window");
    if ((has_windows || !strcmp(group, "pair")) && ranks != 2) {
        fprintf(stderr, "the %s group needs 2 ranks\n", group);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    if (has_windows) open_windows();
    for (size_t i = 0; i < sizeof operations / sizeof *operations; i++) {
        const struct operation *operation = &operations[i];
        if (strcmp(operation->group, group) != 0) continue;
        if (argc > 2 && strcmp(operation->name, argv[2]) != 0) continue;
        for (int given = 3; given < argc; given++)
            measure(operation, (int)strtol(argv[given], NULL, 10));
        for (int k = 0; argc <= 3 && k < MOST_SIZES && (k == 0 || operation->sizes[k]); k++)
            measure(operation, operation->sizes[k]);
    }
    if (has_windows) close_windows();
    return MPI_Finalize();
}
