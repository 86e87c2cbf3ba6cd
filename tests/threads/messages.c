/* Threads send and receive at once, on one communicator and on their own. */
#include "threads/crowd.h"

#include <stdatomic.h>

enum { ROUNDS = 60, FLOOD = 1500 };

static MPI_Comm own[THREADS], used[THREADS];

/* Mostly small, and the same on both sides. */
static int size_of(int id) {
    uint64_t state = random_seed() + (uint64_t)id;
    int choice = random_between(&state, 0, 19);
    return choice == 0 ? LARGE / 4 : choice < 3 ? MEDIUM : choice < 10 ? SMALL : TINY;
}

/* Each thread has its own tag, and its messages must keep their order. */
static void pass_around(int thread) {
    for (int round = 0; round < ROUNDS; round++) {
        int id = round * THREADS + thread, bytes = size_of(id);
        struct payload out = payload_filled(bytes, round % 3 ? 0 : 700, id);
        struct payload in = payload_empty(bytes, round % 4 ? 0 : 300);
        MPI_Request send;
        MPI_Status status;
        (round % 5 ? MPI_Isend : MPI_Issend)(BUFFER(out), next_rank(), thread, used[thread], &send);
        MPI_Recv(BUFFER(in), round % 2 ? MPI_ANY_SOURCE : previous_rank(), thread, used[thread],
                 &status);
        for (int is_done = false; !is_done;) MPI_Test(&send, &is_done, MPI_STATUS_IGNORE);
        expect_status(&status, previous_rank(), thread, bytes);
        payload_expect(&in, id, bytes);
        payload_free(&in);
        payload_free(&out);
    }
}

static atomic_int times_received[THREADS * FLOOD];

static void expect_each_once(int count) {
    for (int id = 0; id < count; id++) EXPECT_EQUAL(atomic_exchange(&times_received[id], 0), 1);
    MPI_Barrier(WORLD);
}

/* Half of the threads send, and the others take whatever comes. */
static void flood_wildcards(int thread) {
    int latest[THREADS] = {0};
    for (int i = 1; i <= FLOOD; i++) {
        int number = i;
        MPI_Status status;
        if (thread < THREADS) {
            MPI_Send(&number, 1, MPI_INT, next_rank(), thread, WORLD);
            continue;
        }
        MPI_Recv(&number, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        EXPECT(number > latest[status.MPI_TAG]);
        latest[status.MPI_TAG] = number;
        times_received[status.MPI_TAG * FLOOD + number - 1]++;
    }
}

static void probe_and_receive(int thread) {
    for (int round = 0; round < ROUNDS; round++) {
        int id = round * THREADS + thread, is_found = false;
        if (thread < THREADS) {
            send_message(size_of(id), next_rank(), id, WORLD);
            continue;
        }
        MPI_Message message;
        MPI_Status status;
        if (thread % 2) MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, &status);
        while (thread % 2 == 0 && !is_found)
            MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &is_found, &message, &status);
        id = status.MPI_TAG;
        expect_status(&status, previous_rank(), id, size_of(id));
        struct payload in = payload_empty(size_of(id), 0);
        MPI_Mrecv(BUFFER(in), &message, MPI_STATUS_IGNORE);
        payload_expect(&in, id, size_of(id));
        payload_free(&in);
        times_received[id]++;
    }
}

/* The process's one buffer serves every communicator. */
static void send_buffered(int thread) {
    for (int round = 0; round < ROUNDS; round++) {
        int id = round * THREADS + thread;
        struct payload out = payload_filled(size_of(id), 0, id);
        MPI_Bsend(BUFFER(out), next_rank(), id, own[thread]);
        payload_free(&out);
        receive_message(size_of(id), previous_rank(), id, own[thread]);
        if (round % 16 == thread) MPI_Buffer_flush();
    }
}

/* One thread starts a request and its neighbour completes it, after the communicator's end. */
static void hand_over(int thread) {
    static MPI_Request requests[THREADS][2];
    static struct payload out[THREADS], in[THREADS];
    out[thread] = payload_filled(LARGE, 700, thread);
    in[thread] = payload_empty(LARGE, 300);
    MPI_Irecv(BUFFER(in[thread]), previous_rank(), 0, own[thread], &requests[thread][0]);
    MPI_Isend(BUFFER(out[thread]), next_rank(), 0, own[thread], &requests[thread][1]);
    MPI_Comm_free(&own[thread]);
    crowd_meet();
    int other = (thread + 1) % THREADS;
    for (int i = 0, index; i < 2; i++) MPI_Waitany(2, requests[other], &index, MPI_STATUS_IGNORE);
    payload_expect(&in[other], other, LARGE);
    payload_free(&in[other]);
    payload_free(&out[other]);
}

int main(void) {
    test_start_at(MPI_THREAD_MULTIPLE);
    duplicate_world(own, THREADS);
    for (int shares = 0; shares < 2; shares++) {
        for (int i = 0; i < THREADS; i++) used[i] = shares ? WORLD : own[i];
        crowd_run(THREADS, pass_around);
    }
    MPI_Barrier(WORLD);
    crowd_run(2 * THREADS, flood_wildcards);
    expect_each_once(THREADS * FLOOD);
    crowd_run(2 * THREADS, probe_and_receive);
    expect_each_once(THREADS * ROUNDS);

    void *address;
    int size;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    crowd_run(THREADS, send_buffered);
    MPI_Buffer_detach(&address, &size);
    crowd_run(THREADS, hand_over);
    return test_finish();
}
