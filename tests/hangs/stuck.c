/* Programs that hang, and some that only seem to. The argument picks one. A comment that starts
 * with "at:" lets the tests find a line's number. */
#include "support/check.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BIG = 1 << 20, LONG_ENOUGH_TO_ACCUSE = 1600000 /* microseconds */ };

static int rank, size, word;
static char big[BIG];

static int next(void) { return (rank + 1) % size; }
static int previous(void) { return (rank + size - 1) % size; }

static void receive(int source, int tag, MPI_Comm comm) {
    EXPECT(!MPI_Recv(&word, 1, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE)); /* at: receive */
}

static void ring(void) { receive(next(), 7, WORLD); }

static void wrong_tag(void) {
    MPI_Send(&word, 1, MPI_INT, next(), 8, WORLD);
    receive(previous(), 7, WORLD);
}

static void wrong_communicator(void) {
    MPI_Comm reversed;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Comm_set_name(reversed, "up\033[2J%s\n");
    if (rank == 0) MPI_Send(&word, 1, MPI_INT, 1, 7, WORLD);
    receive(rank, 7, reversed);
}

static void large_sends(void) {
    MPI_Send(big, BIG, MPI_BYTE, next(), 1, WORLD);
    MPI_Recv(big, BIG, MPI_BYTE, previous(), 1, WORLD, MPI_STATUS_IGNORE);
}

static void empty_sends(void) {
    MPI_Barrier(WORLD);
    MPI_Send(NULL, 0, MPI_BYTE, next(), 1, WORLD);
    MPI_Recv(NULL, 0, MPI_BYTE, previous(), 1, WORLD, MPI_STATUS_IGNORE);
}

static void flood(void) {
    for (int i = 0; i < 2000; i++) MPI_Send(big, 1024, MPI_BYTE, next(), 1, WORLD);
    for (int i = 0; i < 2000; i++)
        MPI_Recv(big, 1024, MPI_BYTE, previous(), 1, WORLD, MPI_STATUS_IGNORE);
}

static void skipped_allreduce(void) {
    for (int i = 0; i < 20; i++) MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, WORLD);
    if (rank == 1) receive(0, 3, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, big, 2, MPI_DOUBLE, MPI_MAX, WORLD);
}

static void different_roots(void) { MPI_Bcast(&word, 1, MPI_INT, next(), WORLD); }

static void assorted_waits(void) {
    MPI_Request requests[2];
    if (rank == 0) MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) {
        for (int i = 0; i < 2; i++) MPI_Irecv(big + i, 1, MPI_BYTE, 2 * i, 5, WORLD, &requests[i]);
        MPI_Waitany(2, requests, &word, MPI_STATUS_IGNORE);
    }
    if (rank == 2) MPI_Sendrecv_replace(&word, 1, MPI_INT, 3, 1, 1, 6, WORLD, MPI_STATUS_IGNORE);
}

static void crossed_locks(void) {
    MPI_Win window;
    void *base;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &base, &window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
    MPI_Barrier(WORLD);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next(), 0, window);
    MPI_Get(&word, 1, MPI_INT, next(), 0, 1, MPI_INT, window);
    MPI_Win_flush(next(), window);
}

static void finalized_sender(void) {
    if (rank == 0) receive(size - 1, 7, WORLD);
}

int halo_await(int source);

static void in_library(void) {
    if (rank == 0) word = halo_await(next()); /* at: first halo */
    word += halo_await(0);                    /* at: second halo */
}

static void beside_thread(void *(*run)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, run, NULL);
    ring();
    pthread_join(thread, NULL);
}

static void *receive_too(void *unused) {
    MPI_Recv(big, 1, MPI_BYTE, next(), 9, WORLD, MPI_STATUS_IGNORE);
    return unused;
}

static void *send_late(void *unused) {
    usleep(LONG_ENOUGH_TO_ACCUSE);
    MPI_Send(big, 1, MPI_INT, previous(), 7, WORLD);
    return unused;
}

static void waiting_threads(void) { beside_thread(receive_too); }
static void live_thread(void) { beside_thread(send_late); }

static sem_t wake_up;

static void *send_when_woken(void *unused) {
    while (sem_wait(&wake_up)) continue;
    MPI_Send(big, 1, MPI_INT, previous(), 7, WORLD);
    return unused;
}

static void wake(int signal __attribute__((unused))) { sem_post(&wake_up); }

static void parked_thread(void) {
    sem_init(&wake_up, 0, 0);
    beside_thread(send_when_woken);
}

static void signalled_thread(void) {
    signal(SIGALRM, wake);
    alarm(LONG_ENOUGH_TO_ACCUSE / 1000000 + 1);
    parked_thread();
}

static void slow_rank(void) {
    if (rank == size - 1) usleep(LONG_ENOUGH_TO_ACCUSE);
    MPI_Barrier(WORLD);
}

/* Between turns every rank is asleep, in the same call as before. */
static void slow_relay(void) {
    for (int turn = 0; turn < 100 * size; turn++) {
        if (turn % size == rank) {
            if (turn) receive(previous(), 0, WORLD);
            usleep(LONG_ENOUGH_TO_ACCUSE / 100 / (unsigned)size);
            if (turn + 1 < 100 * size) MPI_Send(&word, 1, MPI_INT, next(), 0, WORLD);
        }
    }
}

static void giving_up(void) {
    for (double start = MPI_Wtime(); MPI_Wtime() - start < LONG_ENOUGH_TO_ACCUSE * 1e-6;)
        MPI_Iprobe(next(), 0, WORLD, &word, MPI_STATUS_IGNORE);
}

static void say_pid(void) {
    printf("%d %d\n", rank, getpid());
    fflush(stdout);
}

/* These go on until the test ends them. */

static void poll_once(void) {
    MPI_Iprobe(next(), 0, WORLD, &word, MPI_STATUS_IGNORE); /* at: poll */
}

static void polling(void) {
    if (rank == 1) ring();
    for (;;) {
        poll_once();
        if (rank == 2) usleep(50000);
    }
}

static void polling_between_work(void) {
    for (;; poll_once())
        for (clock_t start = clock(); !rank && clock() - start < CLOCKS_PER_SEC / 100;) continue;
}

static void rest_and_poll(void) {
    for (int i = 0; i < 5; i++, usleep(1000)) poll_once();
}

static void polling_between_messages(void) {
    for (;; rest_and_poll())
        MPI_Sendrecv(NULL, 0, MPI_INT, next(), 1, NULL, 0, MPI_INT, previous(), 1, WORLD,
                     MPI_STATUS_IGNORE);
}

static void polling_between_barriers(void) {
    for (;; rest_and_poll()) MPI_Barrier(WORLD);
}

static void polling_between_puts(void) {
    MPI_Win window;
    void *base;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &base, &window);
    for (MPI_Win_lock_all(0, window);; rest_and_poll()) {
        for (int i = 0; i < 100; i++) {
            MPI_Put(&rank, 1, MPI_INT, next(), 0, 1, MPI_INT, window);
            MPI_Win_flush(next(), window);
        }
    }
}

static void vanished_sender(void) {
    MPI_Barrier(WORLD);
    if (rank == size - 1) _exit(0);
    finalized_sender();
}

static void stop(int signal __attribute__((unused))) { raise(SIGSTOP); }

/* Rank 1 stops inside its wait, as if a debugger had attached, before anyone can have judged it. */
static void stopping_ring(void) {
    MPI_Barrier(WORLD);
    if (rank == 1) {
        say_pid();
        signal(SIGALRM, stop);
        ualarm(20000, 0);
    }
    ring();
}

static void open_port(void) {
    char name[MPI_MAX_PORT_NAME];
    if (rank == 0) MPI_Open_port(MPI_INFO_NULL, name);
    ring();
}

/* Rank 0 goes on when it has read a line. */
static void awaiting_input(void) {
    MPI_Request requests[3];
    for (int tag = 0; rank == 1 && tag < 2; tag++)
        MPI_Ssend_init(big, 1, MPI_BYTE, 0, tag, WORLD, &requests[tag]);
    if (rank == 1) MPI_Startall(2, requests);
    if (rank == 0) MPI_Probe(1, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    say_pid();
    if (rank == 0) EXPECT(getchar() == '\n');
    for (int tag = 0; rank == 0 && tag < 2; tag++)
        MPI_Recv(big, 1, MPI_BYTE, 1, tag, WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) receive(0, 4, WORLD);
    if (rank == 0) MPI_Send(&word, 1, MPI_INT, 1, 4, WORLD);
    if (rank == 1) MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int tag = 0; rank == 1 && tag < 2; tag++) MPI_Request_free(&requests[tag]);
    MPI_Bcast(&word, 1, MPI_INT, 0, WORLD);
}

#define NAMED(function)                                                                            \
    { #function, function }

static const struct {
    const char *name;
    void (*run)(void);
} programs[] = {
    NAMED(ring),
    NAMED(wrong_tag),
    NAMED(wrong_communicator),
    NAMED(large_sends),
    NAMED(empty_sends),
    NAMED(flood),
    NAMED(skipped_allreduce),
    NAMED(different_roots),
    NAMED(assorted_waits),
    NAMED(crossed_locks),
    NAMED(finalized_sender),
    NAMED(waiting_threads),
    NAMED(live_thread),
    NAMED(slow_rank),
    NAMED(slow_relay),
    NAMED(giving_up),
    NAMED(stopping_ring),
    NAMED(open_port),
    NAMED(awaiting_input),
    NAMED(in_library),
    NAMED(parked_thread),
    NAMED(signalled_thread),
    NAMED(polling),
    NAMED(polling_between_work),
    NAMED(polling_between_messages),
    NAMED(polling_between_barriers),
    NAMED(polling_between_puts),
    NAMED(vanished_sender),
};

int main(int argc, char **argv) {
    int level = strstr(argv[argc - 1], "thread") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(NULL, NULL, level, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    int found = 0;
    for (size_t i = 0; i < LENGTH(programs); i++) {
        if (strcmp(programs[i].name, argv[argc - 1]) != 0) continue;
        programs[i].run();
        found++;
    }
    MPI_Finalize();
    return found != 1;
}
