/* Programs with one cause of slowness each, and healthy ones. Usage: planted CAUSE MILLISECONDS.
 * Work is measured in CPU time, so it is the same on any machine, however loaded. */
#include "support/expect.h"

#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { STEPS = 16, HALO = 4096, LONG_MESSAGE = 1 << 19 };

static int rank, size, left, right;
static double step_seconds, out[LONG_MESSAGE], in[LONG_MESSAGE];

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void compute(double steps) {
    for (double end = cpu_seconds() + steps * step_seconds; cpu_seconds() < end;) continue;
}

static void sleep_a_step(void) { usleep((useconds_t)(1e6 * step_seconds)); }
static void sum(void) { MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, WORLD); }

static void start_halos(MPI_Request requests[4]) {
    MPI_Irecv(in, HALO, MPI_DOUBLE, left, 0, WORLD, &requests[0]);
    MPI_Irecv(in + HALO, HALO, MPI_DOUBLE, right, 1, WORLD, &requests[1]);
    MPI_Isend(out, HALO, MPI_DOUBLE, right, 0, WORLD, &requests[2]);
    MPI_Isend(out, HALO, MPI_DOUBLE, left, 1, WORLD, &requests[3]);
}

static void exchange_halos(void) {
    MPI_Request requests[4];
    start_halos(requests);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

static double uneven_work(void) { return rank == size - 1 ? 2 : 0.25; }

static void healthy(int step) { (void)step, compute(1), exchange_halos(), sum(); }
static void imbalance(int step) { (void)step, compute(uneven_work()), sum(); }
static void imbalance_in_halos(int step) { (void)step, compute(uneven_work()), exchange_halos(); }
static void rotating_imbalance(int step) { compute(step % size == rank ? 2 : 0), sum(); }

static void imbalance_with_polling(int step) {
    MPI_Request requests[4];
    (void)step, compute(uneven_work());
    start_halos(requests);
    for (int is_done = 0; !is_done;) MPI_Testall(4, requests, &is_done, MPI_STATUSES_IGNORE);
}

static void slow_output(int step) {
    if (rank == size - 1) sleep_a_step();
    (void)step, sum();
}

static void long_messages(int step) {
    for (int i = 0; i <= step % 2; i++)
        MPI_Sendrecv(out, LONG_MESSAGE, MPI_DOUBLE, right, 0, in, LONG_MESSAGE, MPI_DOUBLE, left, 0,
                     WORLD, IGNORE);
}

/* All have the same work, but each does it only once the one before has finished. */
static void pipeline(int step) {
    if (rank || step) MPI_Recv(in, HALO, MPI_DOUBLE, left, 0, WORLD, IGNORE);
    compute(1);
    if (right || step < STEPS - 1) MPI_Send(out, HALO, MPI_DOUBLE, right, 0, WORLD);
}

static void sleepy_sender(int step) {
    MPI_Request request;
    if (rank == size - 1) {
        sleep_a_step();
        for (int i = 0; i < rank; i++) MPI_Send(out, 1, MPI_DOUBLE, i, step, WORLD);
    } else {
        MPI_Irecv(in, 1, MPI_DOUBLE, size - 1, step, WORLD, &request);
        MPI_Wait(&request, IGNORE);
    }
}

static void small_messages(int step) {
    enum { BATCH = 100 };
    for (int round = 0; round < (int)(1e4 * step_seconds); round++) {
        for (int i = 0; i < BATCH; i++) MPI_Send(out + i, 1, MPI_DOUBLE, right, step, WORLD);
        for (int i = 0; i < BATCH; i++) MPI_Recv(in + i, 1, MPI_DOUBLE, left, step, WORLD, IGNORE);
    }
}

/* As a threading library might, once MPI has started. */
static void shared_core(int step) {
    cpu_set_t cpus;
    int cpu = sched_getcpu();
    MPI_Bcast(&cpu, 1, MPI_INT, 0, WORLD);
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    EXPECT(!sched_setaffinity(0, sizeof cpus, &cpus));
    healthy(step);
}

static void *spin(void *unused) { return compute(1e6), unused; }

static void too_many_threads(int step) {
    pthread_t thread;
    if (step < 2) EXPECT(!pthread_create(&thread, NULL, spin, NULL) && !pthread_detach(thread));
    healthy(step);
}

#define PROGRAM(name)                                                                              \
    { #name, name }

static const struct {
    const char *name;
    void (*step)(int step);
} programs[] = {PROGRAM(healthy),
                PROGRAM(long_messages),
                PROGRAM(imbalance),
                PROGRAM(imbalance_in_halos),
                PROGRAM(imbalance_with_polling),
                PROGRAM(rotating_imbalance),
                PROGRAM(slow_output),
                PROGRAM(pipeline),
                PROGRAM(sleepy_sender),
                PROGRAM(small_messages),
                PROGRAM(shared_core),
                PROGRAM(too_many_threads)};

int main(int argc, char **argv) {
    EXPECT(argc == 3);
    step_seconds = strtod(argv[2], NULL) / 1e3 / STEPS;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
    int chosen = 0;
    while (chosen < LENGTH(programs) && strcmp(argv[1], programs[chosen].name) != 0) chosen++;
    EXPECT(chosen < LENGTH(programs));
    for (int step = 0; step < STEPS; step++) programs[chosen].step(step);
    return MPI_Finalize();
}
