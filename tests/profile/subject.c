/* Programs with known profiles. The first argument picks one. It is also built for MPICH's ABI. */
#include "support/expect.h"

#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { MOST_INTS = 1 << 16, THREADS = 4, ROUNDS = 500 };

static int rank, size, out[MOST_INTS], in[MOST_INTS];
static const char *argument = "";

static void send_somehow(int way, int count, int to, MPI_Comm comm) {
    MPI_Request request = MPI_REQUEST_NULL;
    switch (way) {
    case 0: MPI_Send(out, count, MPI_INT, to, 0, comm); break;
    case 1: MPI_Ssend_c(out, count, MPI_INT, to, 0, comm); break;
    case 2: MPI_Isend(out, count, MPI_INT, to, 0, comm, &request); break;
    case 3:
        MPI_Sendrecv(out, count, MPI_INT, to, 0, in, 9, MPI_INT, MPI_PROC_NULL, 0, comm, IGNORE);
        break;
    default: MPI_Send_init(out, count, MPI_INT, to, 0, comm, &request), MPI_Start(&request);
    }
    MPI_Wait(&request, IGNORE);
    if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
}

/* Random messages on a communicator whose ranks are reversed. The receivers print what they got. */
static void talk(void) {
    MPI_Comm reversed;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    uint64_t state = random_seed();
    for (int i = 0; i < 200; i++) {
        int from = random_between(&state, 0, size - 1), way = random_between(&state, 0, 4);
        int to = (from + random_between(&state, 1, size - 1)) % size;
        int count = random_between(&state, 0, MOST_INTS) >> random_between(&state, 0, 16);
        if (rank == from) send_somehow(way, count, MPI_PROC_NULL, reversed);
        if (rank == from) send_somehow(way, count, size - 1 - to, reversed);
        if (rank != to) continue;
        MPI_Status status;
        MPI_Recv(in, MOST_INTS, MPI_INT, size - 1 - from, 0, reversed, &status);
        MPI_Get_count(&status, MPI_BYTE, &count);
        printf("%d %d %d\n", from, to, count);
    }
    MPI_Comm_free(&reversed);
}

static void send_partitions(void) {
    MPI_Request requests[2];
    MPI_Psend_init(out, 4, 10, MPI_INT, (rank + 1) % size, 0, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in, 4, 10, MPI_INT, (rank + size - 1) % size, 0, WORLD, MPI_INFO_NULL,
                   &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready_range(0, 3, requests[0]);
    for (int i = 0; i < 2; i++) MPI_Wait(&requests[i], IGNORE), MPI_Request_free(&requests[i]);
}

static void use_window(void) {
    MPI_Win window;
    MPI_Win_create(in, sizeof in, 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_set_name(window, "halo");
    MPI_Win_fence(0, window);
    MPI_Put(out, 3, MPI_INT, (rank + 1) % size, 0, 3, MPI_INT, window);
    MPI_Put(out, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

static void use_collectives(void) {
    MPI_Request request;
    for (int i = 0; i < 10; i++) MPI_Allreduce(out, in, 2, MPI_INT, MPI_SUM, WORLD);
    MPI_Iallreduce(out, in, 25, MPI_INT, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Scan_init(out, in, 256, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
    for (int i = 0; i < 3; i++) MPI_Start(&request), MPI_Wait(&request, IGNORE);
    MPI_Request_free(&request);
}

static int meet_on_deletion(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    return MPI_Barrier(WORLD);
}

static void call_from_callback(void) {
    int key;
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_set_name(copy, argument);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, meet_on_deletion, &key, NULL);
    MPI_Comm_set_attr(copy, key, NULL);
    MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
    EXPECT(MPI_Send(out, 1, MPI_INT, size, 0, copy) != MPI_SUCCESS);
    MPI_Comm_free(&copy);
    MPI_Comm_free_keyval(&key);
}

static void use_everything(void) {
    send_partitions();
    use_window();
    use_collectives();
    call_from_callback();
}

static void pass_round(void) {
    MPI_Comm_set_name(WORLD, argument);
    MPI_Sendrecv(out, rank + 1, MPI_INT, (rank + 1) % size, 0, in, size, MPI_INT,
                 (rank + size - 1) % size, 0, WORLD, IGNORE);
}

static void keep_renaming(void) {
    for (int i = 0; i < ROUNDS; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        MPI_Comm_set_name(WORLD, name);
        MPI_Barrier(WORLD);
    }
}

static void *talk_to_self(void *tag) {
    for (int i = 0, value = 0; i < ROUNDS; i++)
        MPI_Sendrecv_replace(&value, 1, MPI_INT, rank, *(int *)tag, rank, *(int *)tag, WORLD,
                             IGNORE);
    return NULL;
}

static void use_threads(void) {
    pthread_t threads[THREADS];
    int tags[THREADS];
    for (int i = 0; i < THREADS; i++)
        tags[i] = i, EXPECT(!pthread_create(&threads[i], NULL, talk_to_self, &tags[i]));
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

/* The last rank comes late. The others' first messages only say that they are about to wait. */
static void come_late(void) {
    int last = size - 1, is_done = 0;
    MPI_Request request;
    if (rank != last)
        MPI_Isend(NULL, 0, MPI_INT, last, 1, WORLD, &request), MPI_Request_free(&request);
    for (int i = 0; rank == last && i < last; i++) MPI_Recv(NULL, 0, MPI_INT, i, 1, WORLD, IGNORE);
    if (rank == last) usleep(200 * 1000);
    if (!strcmp(argument, "allreduce")) {
        MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD);
    } else if (rank == last) {
        for (int i = 0; i < last; i++) MPI_Send(NULL, 0, MPI_INT, i, 0, WORLD);
    } else if (!strcmp(argument, "receive")) {
        MPI_Recv(NULL, 0, MPI_INT, last, 0, WORLD, IGNORE);
    } else {
        MPI_Irecv(NULL, 0, MPI_INT, last, 0, WORLD, &request);
        while (!is_done) MPI_Test(&request, &is_done, IGNORE);
    }
}

/* After one message each to rank 0, which then fails as the argument says, all wait in vain. */
static void fail(void) {
    if (rank) MPI_Sendrecv(out, 5, MPI_INT, 0, 0, in, 1, MPI_INT, 0, 0, WORLD, IGNORE);
    for (int i = 1; i < size; i++) MPI_Recv(in, 5, MPI_INT, i, 0, WORLD, IGNORE);
    if (!strcmp(argument, "die")) raise(SIGKILL);
    if (!strcmp(argument, "abort")) MPI_Abort(WORLD, 7);
    if (!strcmp(argument, "pause")) puts("paused"), pause();
    MPI_Barrier(WORLD);
}

static void send_with_tag(int way, int bytes, int to, int tag, MPI_Comm comm) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (way == 0) MPI_Send(out, bytes, MPI_BYTE, to, tag, comm);
    if (way == 1) MPI_Isend(out, bytes, MPI_BYTE, to, tag, comm, &request);
    if (way == 2) MPI_Send_init(out, bytes, MPI_BYTE, to, tag, comm, &request), MPI_Start(&request);
    MPI_Wait(&request, IGNORE);
    if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
}

static void post_somehow(int way, void *buffer, int bytes, MPI_Comm comm, MPI_Request *request) {
    const int source = MPI_ANY_SOURCE, tag = MPI_ANY_TAG, none = MPI_PROC_NULL;
    MPI_Message message;
    *request = MPI_REQUEST_NULL;
    switch (way) {
    case 0: MPI_Recv(buffer, bytes, MPI_BYTE, source, tag, comm, IGNORE); break;
    case 1: MPI_Irecv(buffer, bytes, MPI_BYTE, source, tag, comm, request); break;
    case 2:
        MPI_Recv_init(buffer, bytes, MPI_BYTE, source, tag, comm, request), MPI_Start(request);
        break;
    case 3:
        MPI_Mprobe(source, tag, comm, &message, IGNORE);
        MPI_Imrecv(buffer, bytes, MPI_BYTE, &message, request);
        break;
    case 4:
        MPI_Sendrecv_replace(buffer, bytes, MPI_BYTE, none, 0, source, tag, comm, IGNORE);
        break;
    default:
        MPI_Isendrecv(NULL, 0, MPI_BYTE, none, 0, buffer, bytes, MPI_BYTE, source, tag, comm,
                      request);
    }
}

/* Each message has a size of its own. Many have one envelope, and their receives end backwards. */
static void shuffle(void) {
    enum { EACH = 60, ROOM = 1024 };
    MPI_Comm comms[2] = {WORLD};
    MPI_Request requests[EACH];
    MPI_Comm_split(WORLD, 0, -rank, &comms[1]);
    MPI_Irecv(in, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, requests), MPI_Cancel(requests);
    MPI_Wait(requests, IGNORE);
    MPI_Barrier(WORLD);
    uint64_t state = random_seed() + (uint64_t)rank;
    for (int i = 0; i < EACH; i++) {
        int to = (rank + 1 + i % 3) % size;
        send_with_tag(random_between(&state, 0, 2), rank * EACH + i, i % 2 ? size - 1 - to : to,
                      random_between(&state, 0, 1), comms[i % 2]);
    }
    for (int i = 0; i < EACH; i++)
        post_somehow(random_between(&state, 0, 5), (char *)in + (ptrdiff_t)i * ROOM, ROOM,
                     comms[i >= EACH / 2], &requests[i]);
    for (int i = EACH; i-- > 0;) {
        MPI_Wait(&requests[i], IGNORE);
        if (requests[i] != MPI_REQUEST_NULL) MPI_Request_free(&requests[i]);
    }
    MPI_Comm_free(&comms[1]);
}

static void complete_both(MPI_Request requests[2]) {
    int index = 0, count = 0, indices[2];
    if (!strcmp(argument, "Waitall")) MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    while (!strcmp(argument, "Testany") && !(count && index == MPI_UNDEFINED))
        MPI_Testany(2, requests, &index, &count, IGNORE);
    while (!strcmp(argument, "Waitsome") && count != MPI_UNDEFINED)
        MPI_Waitsome(2, requests, &count, indices, MPI_STATUSES_IGNORE);
}

/* Rank 0 completes two receives together. One message is there already, and the other is late. */
static void wait_for_two(void) {
    MPI_Comm quick, slow;
    MPI_Request requests[2];
    MPI_Comm_dup(WORLD, &quick), MPI_Comm_set_name(quick, "quick");
    MPI_Comm_dup(WORLD, &slow), MPI_Comm_set_name(slow, "slow");
    if (rank == 0) {
        MPI_Irecv(in, 1, MPI_INT, 1, 0, quick, &requests[0]);
        MPI_Irecv(in + 1, 1, MPI_INT, 1, 0, slow, &requests[1]);
        MPI_Sendrecv(out, 0, MPI_INT, 1, 1, in + 2, 0, MPI_INT, 1, 1, quick, IGNORE);
        complete_both(requests);
    } else {
        MPI_Recv(in, 0, MPI_INT, 0, 1, quick, IGNORE);
        for (int tag = 0; tag < 2; tag++) MPI_Send(out, 1 - tag, MPI_INT, 0, tag, quick);
        usleep(200 * 1000);
        MPI_Send(out, 1, MPI_INT, 0, 0, slow);
    }
    MPI_Comm_free(&quick), MPI_Comm_free(&slow);
}

static void keep_passing(void) {
    for (int i = 0; i < 10 * ROUNDS; i++)
        MPI_Sendrecv(out, i % 100, MPI_INT, (rank + 1) % size, 0, in, 100, MPI_INT,
                     (rank + size - 1) % size, 0, WORLD, IGNORE);
}

static const struct {
    const char *name;
    void (*run)(void);
} programs[] = {{"talk", talk},           {"everything", use_everything},
                {"ring", pass_round},     {"names", keep_renaming},
                {"threads", use_threads}, {"late", come_late},
                {"shuffle", shuffle},     {"two", wait_for_two},
                {"flood", keep_passing},  {"fail", fail}};

int main(int argc, char **argv) {
    EXPECT(argc > 1);
    if (argc > 2) argument = argv[2];
    int level = strcmp(argv[1], "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE;
    MPI_Init_thread(NULL, NULL, level, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    for (int i = 0; i < LENGTH(programs); i++)
        if (!strcmp(argv[1], programs[i].name)) programs[i].run();
    return MPI_Finalize();
}
