/* Measures what threads gain and cost. Each case prints one number.
 *
 *     threads rate THREADS                    millions of messages a second, over all ranks
 *     threads latency single|multiple|idle    on 2 ranks: microseconds for 8 bytes one way
 *
 * "idle" is MPI_THREAD_MULTIPLE with a second thread that makes no MPI calls. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_THREADS = 64, WINDOW = 32, WINDOWS = 40000, BATCHES = 21, ROUND_TRIPS = 10000 };

static pthread_barrier_t barrier;

static void send_to_self(MPI_Comm comm, int windows) {
    double out = 0, in[WINDOW];
    MPI_Request requests[2 * WINDOW];
    for (int window = 0; window < windows; window++) {
        for (int i = 0; i < WINDOW; i++) MPI_Irecv(&in[i], 1, MPI_DOUBLE, 0, 0, comm, &requests[i]);
        for (int i = WINDOW; i < 2 * WINDOW; i++)
            MPI_Isend(&out, 1, MPI_DOUBLE, 0, 0, comm, &requests[i]);
        MPI_Waitall(2 * WINDOW, requests, MPI_STATUSES_IGNORE);
    }
}

static void *work(void *comm) {
    send_to_self(*(MPI_Comm *)comm, WINDOWS / 4);
    pthread_barrier_wait(&barrier);
    send_to_self(*(MPI_Comm *)comm, WINDOWS);
    return NULL;
}

/* The run is too short to wait for the kernel to spread the threads. */
static void pin(pthread_t thread, int place) {
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    place %= CPU_COUNT(&cpus);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus) && place-- != 0) CPU_CLR(cpu, &cpus);
    pthread_setaffinity_np(thread, sizeof cpus, &cpus);
}

/* Even one worker is a second thread, so every count pays for locks. */
static double measure_rate(int rank, int count) {
    pthread_t threads[MOST_THREADS];
    MPI_Comm comms[MOST_THREADS];
    if (count < 1 || count > MOST_THREADS) MPI_Abort(MPI_COMM_WORLD, 2);
    pthread_barrier_init(&barrier, NULL, count + 1);
    for (int i = 0; i < count; i++) MPI_Comm_dup(MPI_COMM_SELF, &comms[i]);
    for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, work, &comms[i]);
    for (int i = 0; i < count; i++) pin(threads[i], rank * count + i);
    pthread_barrier_wait(&barrier);
    double start = MPI_Wtime();
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    double seconds = MPI_Wtime() - start;
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return 1e-6 * ranks * count * WINDOWS * WINDOW / seconds;
}

static void *stay_idle(void *unused) {
    pause();
    return unused;
}

static int compare_times(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double measure_latency(int rank) {
    double data = 0, times[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = MPI_Wtime();
        for (int i = 0; i < ROUND_TRIPS; i++) {
            if (rank == 0) MPI_Send(&data, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
            MPI_Recv(&data, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            if (rank == 1) MPI_Send(&data, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        }
        times[batch] = MPI_Wtime() - start;
    }
    qsort(times, BATCHES, sizeof *times, compare_times);
    return 1e6 * times[BATCHES / 2] / (2 * ROUND_TRIPS);
}

int main(int argc, char **argv) {
    if (argc != 3) return fputs("threads: expected a case and its argument\n", stderr), 2;
    int level = strcmp(argv[2], "single") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, rank;
    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (!strcmp(argv[2], "idle")) pthread_create(&(pthread_t){0}, NULL, stay_idle, NULL);
    bool is_rate = !strcmp(argv[1], "rate");
    double result =
        is_rate ? measure_rate(rank, (int)strtol(argv[2], NULL, 10)) : measure_latency(rank);
    if (rank == 0) printf("%.4f\n", result);
    return MPI_Finalize();
}
