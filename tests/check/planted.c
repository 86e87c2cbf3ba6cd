/* Mistakes for the checker to find, each beside a correct look-alike. The arguments are `wrong` or
 * `right`, and the scenes to play. Ranks work in pairs, so their number must be even. */
#include "support/check.h"

#include <string.h>

#define IGNORE MPI_STATUS_IGNORE

static bool is_wrong, is_first; /* the second, of its pair */
static int partner;
static int numbers[64], others[64];

static MPI_Datatype committed(MPI_Datatype type) {
    MPI_Type_commit(&type);
    return type;
}

static MPI_Datatype every_other(int count) {
    MPI_Datatype type;
    MPI_Type_vector(count, 1, 2, MPI_INT, &type);
    return committed(type);
}

static void send_one(int tag) { MPI_Send(others, 1, MPI_INT, partner, tag, WORLD); }
static void receive_some(int tag) { MPI_Recv(others, 64, MPI_INT, partner, tag, WORLD, IGNORE); }

/* Type signatures. */

static void message_type(void) {
    MPI_Datatype strided = every_other(4), type = is_wrong ? MPI_FLOAT : MPI_INT;
    for (int round = 0; round < 3; round++) {
        if (is_first) MPI_Send(numbers, 1, strided, partner, 0, WORLD);       /* at: typed send */
        if (!is_first) MPI_Recv(numbers, 5, type, partner, 0, WORLD, IGNORE); /* at: typed recv */
    }
    MPI_Type_free(&strided);
}

static void struct_member(void) {
    MPI_Datatype type, members[] = {MPI_INT, is_wrong && is_first ? MPI_FLOAT : MPI_INT};
    MPI_Type_create_struct(2, (int[]){3, 1}, (MPI_Aint[]){0, is_first ? 16 : 12}, members, &type);
    MPI_Type_commit(&type);
    MPI_Request request;
    MPI_Message message;
    if (is_first) {
        MPI_Send_init(numbers, 2, type, partner, 0, WORLD, &request); /* at: struct send */
        MPI_Start(&request);
        MPI_Wait(&request, IGNORE);
        MPI_Request_free(&request);
    } else {
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, IGNORE);
        MPI_Mrecv(numbers, 2, type, &message, IGNORE); /* at: struct recv */
    }
    MPI_Type_free(&type);
}

/* The receives complete in the opposite order to that in which they matched. */
static void wildcards(void) {
    MPI_Datatype last = is_wrong ? MPI_UNSIGNED : MPI_FLOAT;
    MPI_Request requests[2];
    if (is_first) {
        send_one(3);
        MPI_Send(numbers, 1, MPI_FLOAT, partner, 3, WORLD); /* at: second send */
        return;
    }
    MPI_Irecv(numbers, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, requests);
    MPI_Irecv(others, 1, last, partner, 3, WORLD, requests + 1); /* at: second recv */
    MPI_Wait(requests + 1, IGNORE);
    MPI_Wait(requests, IGNORE);
}

static void collective_type(void) {
    MPI_Datatype type = is_wrong && world_rank == 1 ? MPI_FLOAT : MPI_INT;
    MPI_Bcast(numbers, 2, type, 0, WORLD); /* at: bcast */
}

static void pairwise_type(void) {
    int ones[64], offsets[64];
    MPI_Datatype sent[64], received[64];
    for (int rank = 0; rank < world_size; rank++) {
        ones[rank] = 1;
        offsets[rank] = 4 * rank;
        sent[rank] = world_rank < rank ? MPI_FLOAT : MPI_INT;
        received[rank] = rank < world_rank ? MPI_FLOAT : MPI_INT;
    }
    if (is_wrong && world_rank == 0) received[1] = MPI_FLOAT;
    MPI_Alltoallw(numbers, ones, offsets, sent, /* at: alltoallw */
                  others, ones, offsets, received, WORLD);
}

static void declared_type(void) {
    long total = 0;
    MPI_Bcast(&total, 1, is_wrong ? MPI_INT : MPI_LONG, 0, WORLD); /* at: total */
    MPI_Bcast(&total, sizeof total, MPI_CHAR, 0, WORLD);
}

static void collective_form(void) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (is_wrong && is_first)
        MPI_Bcast(numbers, 1, MPI_INT, 0, WORLD); /* at: blocking */
    else
        MPI_Ibcast(numbers, 1, MPI_INT, 0, WORLD, &request); /* at: nonblocking */
    MPI_Wait(&request, IGNORE);
}

/* Buffers. */

static void overlap(void) {
    MPI_Datatype type = every_other(4);
    MPI_Request requests[2];
    if (is_first) {
        send_one(0);
        send_one(1);
    } else {
        int *second = numbers + (is_wrong ? 6 : 1);
        MPI_Irecv(numbers, 1, type, partner, 0, WORLD, requests);    /* at: first irecv */
        MPI_Irecv(second, 1, type, partner, 1, WORLD, requests + 1); /* at: second irecv */
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Type_free(&type);
}

/* Only a strict check minds one buffer for two receives that bring the same data. */
static void same_buffer(void) {
    MPI_Request request;
    if (is_first) {
        send_one(0);
        others[0] += is_wrong;
        return send_one(1);
    }
    MPI_Irecv(numbers, 1, MPI_INT, partner, 1, WORLD, &request); /* at: shared irecv */
    MPI_Recv(numbers, 1, MPI_INT, partner, 0, WORLD, IGNORE);    /* at: shared recv */
    MPI_Wait(&request, IGNORE);
}

static void overwritten(void) {
    MPI_Request request;
    numbers[0] = is_wrong ? world_rank : 0;
    MPI_Isend(numbers, 1, MPI_INT, partner, 0, WORLD, &request); /* at: outgoing */
    MPI_Recv(numbers, 1, MPI_INT, partner, 0, WORLD, IGNORE);    /* at: incoming */
    MPI_Wait(&request, IGNORE);
}

static void collective_overlap(void) {
    MPI_Request request;
    int *result = is_wrong ? numbers + 1 : others;
    MPI_Ibcast(numbers, 2, MPI_INT, 0, MPI_COMM_SELF, &request); /* at: pending bcast */
    MPI_Allreduce(numbers + 2 * is_wrong, result, 1, MPI_INT, MPI_MAX, WORLD); /* at: allreduce */
    MPI_Wait(&request, IGNORE);
}

/* Two sends may share a buffer, and the gaps in it stay the program's. */
static void changed(void) {
    if (!is_first) return receive_some(0), receive_some(0);
    MPI_Datatype type = every_other(4);
    MPI_Request requests[2];
    MPI_Isend(numbers, 1, type, partner, 0, WORLD, requests); /* at: isend */
    MPI_Isend(numbers, 1, MPI_INT, partner, 0, WORLD, requests + 1);
    MPI_Type_free(&type);
    numbers[is_wrong ? 6 : 5]++;
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); /* at: waitall */
    numbers[0]++;
}

/* One-sided calls. */

static MPI_Win open_window(void) {
    MPI_Win window;
    MPI_Win_create(others, sizeof others, sizeof(int), MPI_INFO_NULL, WORLD, &window);
    return window;
}

static MPI_Win open_epoch(void) {
    MPI_Win window = open_window();
    MPI_Win_fence(0, window);
    return window;
}

static void close_epoch(MPI_Win window) {
    MPI_Win_fence(0, window); /* at: fence */
    MPI_Win_free(&window);
}

static void put_type(void) {
    MPI_Datatype type = is_wrong ? MPI_FLOAT : MPI_INT;
    MPI_Win window = open_epoch();
    if (is_first) MPI_Put(numbers, 2, MPI_INT, partner, 0, 2, type, window); /* at: typed put */
    close_epoch(window);
}

static void put_changed(void) {
    MPI_Win window = open_epoch();
    if (is_first) MPI_Put(numbers, 2, MPI_INT, partner, 0, 2, MPI_INT, window); /* at: put */
    numbers[is_wrong ? 1 : 2]++;
    close_epoch(window);
}

static void access_rank_0(MPI_Win window) {
    int at = is_wrong ? 1 : 2;
    if (world_rank == 0) MPI_Put(numbers, 2, MPI_INT, 0, 0, 2, MPI_INT, window);  /* at: writer */
    if (world_rank == 1) MPI_Get(numbers, 2, MPI_INT, 0, at, 2, MPI_INT, window); /* at: reader */
    MPI_Accumulate(numbers + 8, 1, MPI_INT, 0, 8, 1, MPI_INT, MPI_SUM, window);
}

static void fence_conflict(void) {
    MPI_Win window = open_epoch();
    access_rank_0(window);
    MPI_Win_fence(0, window);
    if (world_rank == 1) MPI_Put(numbers, 9, MPI_INT, 0, 0, 9, MPI_INT, window);
    close_epoch(window);
}

static void post_conflict(void) {
    MPI_Win window = open_window();
    MPI_Group all;
    MPI_Win_get_group(window, &all);
    MPI_Win_post(all, 0, window);
    MPI_Win_start(all, 0, window);
    access_rank_0(window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
    MPI_Group_free(&all);
    MPI_Win_free(&window);
}

static void lock_conflict(void) {
    MPI_Win window = open_window();
    if (is_first) {
        MPI_Win_lock(MPI_LOCK_SHARED, partner, 0, window);
        MPI_Put(numbers, 1, MPI_INT, partner, 3, 1, MPI_INT, window); /* at: locked put */
        (is_wrong ? MPI_Win_flush_local : MPI_Win_flush)(partner, window);
        MPI_Get(numbers, 1, MPI_INT, partner, 3, 1, MPI_INT, window); /* at: locked get */
        MPI_Win_unlock(partner, window);
    }
    MPI_Win_free(&window);
}

/* A get from the rank itself is done at once, so no freed memory is touched. */
static void window_memory(void) {
    MPI_Win window;
    int *block = allocate(100, sizeof(int));
    MPI_Win_create(block, 400, 1, MPI_INFO_NULL, WORLD, &window); /* at: exposing */
    MPI_Win_fence(0, window);
    MPI_Get(numbers, 1, MPI_INT, world_rank, 200, 1, MPI_INT, window);
    if (is_wrong) free(block), block = NULL;
    MPI_Win_fence(0, window); /* at: late fence */
    free(block);
    MPI_Win_free(&window); /* at: late free */
}

/* Deadlocks that buffering hides. */

static void both_send(void) {
    bool sends_first = is_wrong || is_first;
    if (sends_first) MPI_Send(numbers, 1, MPI_INT, partner, 0, WORLD); /* at: early send */
    receive_some(0);
    if (!sends_first) send_one(0);
}

static void root_runs_ahead(void) {
    if (world_rank == 1) receive_some(0);
    if (world_rank == 0 && !is_wrong) send_one(0);
    MPI_Bcast(numbers, 1, MPI_INT, 0, WORLD); /* at: early bcast */
    if (world_rank == 0 && is_wrong) send_one(0);
}

/* Leaks. */

static void handles(void) {
    MPI_Comm copy;
    MPI_Datatype types[3];
    MPI_Comm_dup(WORLD, &copy);                                             /* at: dup */
    for (int i = 0; i < 3; i++) MPI_Type_contiguous(2, MPI_INT, types + i); /* at: contiguous */
    for (int i = 0; i < (is_wrong ? 1 : 3); i++) MPI_Type_free(types + i);
    if (!is_wrong) MPI_Comm_free(&copy);
}

static void many_handles(void) {
    for (int i = 0; i < 100; i++) {
        MPI_Info info;
        MPI_Info_create(&info); /* at: info */
        if (!is_wrong) MPI_Info_free(&info);
    }
}

static void request(void) {
    MPI_Request sending;
    if (!is_first) return receive_some(0);
    MPI_Isend(numbers, 1, MPI_INT, partner, 0, WORLD, &sending); /* at: forgotten */
    if (!is_wrong) MPI_Request_free(&sending);
}

static void unreceived(void) {
    char space[MPI_BSEND_OVERHEAD + sizeof numbers];
    MPI_Buffer_attach(space, sizeof space);
    if (is_first) MPI_Bsend(numbers, 3, MPI_INT, partner, 9, WORLD); /* at: bsend */
    if (!is_first && !is_wrong) receive_some(9);
    MPI_Buffer_detach(&(void *){NULL}, &(int){0});
}

/* Bounds. Short messages come into the long buffers, so no memory is harmed. */

static void receive_at(int *start, int count) {
    if (is_first) return send_one(0);
    MPI_Recv(start, count + is_wrong, MPI_INT, partner, 0, WORLD, IGNORE); /* at: bounded */
}

static void heap_block(void) {
    int *block = allocate(5000, sizeof(int));
    receive_at(block + 4000, 1000);
    free(block);
}

static void static_variable(void) { receive_at(numbers + 4, 60); }

static void local_variable(void) {
    int row[10];
    receive_at(row, 10);
}

/* Correct programs that are easy to accuse. */

static void across_variables(void) {
    int low = 1, high = 2;
    MPI_Aint addresses[2];
    MPI_Get_address(&low, addresses);
    MPI_Get_address(&high, addresses + 1);
    MPI_Datatype type;
    MPI_Type_create_hindexed_block(2, 1, (MPI_Aint[]){0, addresses[1] - addresses[0]}, MPI_INT,
                                   &type);
    MPI_Type_commit(&type);
    MPI_Sendrecv_replace(&low, 1, type, partner, 0, partner, 0, WORLD, IGNORE);
    MPI_Type_free(&type);
}

static void discarding(void) {
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++)
        MPI_Irecv(numbers, 1, MPI_INT, partner, i, WORLD, requests + i); /* at: discarding */
    for (int i = 0; i < 2; i++, others[0]++) send_one(i);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void early_reply(void) {
    MPI_Request request;
    if (!is_first) return receive_some(0), send_one(1);
    MPI_Irecv(numbers, 1, MPI_INT, partner, 1, WORLD, &request); /* at: reply */
    MPI_Send(numbers, 1, MPI_INT, partner, 0, WORLD);            /* at: question */
    MPI_Wait(&request, IGNORE);
}

static void signals(void) {
    MPI_Send(NULL, 0, MPI_INT, partner, 0, WORLD);
    receive_some(0);
}

static void untyped(void) {
    MPI_Sendrecv(numbers, 2, MPI_INT, partner, 0, others, 8, MPI_PACKED, partner, 0, WORLD, IGNORE);
    MPI_Sendrecv(numbers, 8, MPI_BYTE, partner, 0, others, 2, MPI_INT, partner, 0, WORLD, IGNORE);
    MPI_Sendrecv(numbers, 0, MPI_FLOAT, partner, 0, numbers, 2, MPI_INT, partner, 0, WORLD, IGNORE);
}

static void cancelled(void) {
    MPI_Request pending;
    MPI_Irecv(others, 1, MPI_FLOAT, partner, 0, WORLD, &pending);
    MPI_Cancel(&pending);
    MPI_Wait(&pending, IGNORE);
    MPI_Issend(numbers, 1, MPI_FLOAT, partner, 0, WORLD, &pending);
    MPI_Cancel(&pending);
    MPI_Wait(&pending, IGNORE);
    MPI_Barrier(WORLD);
    MPI_Sendrecv(numbers, 1, MPI_INT, partner, 0, others, 1, MPI_INT, partner, 0, WORLD, IGNORE);
}

#define SCENE(name)                                                                                \
    { #name, name }
static const struct scene {
    const char *name;
    void (*play)(void);
} scenes[] = {
    SCENE(message_type),     SCENE(struct_member),
    SCENE(wildcards),        SCENE(collective_type),
    SCENE(pairwise_type),    SCENE(collective_form),
    SCENE(overlap),          SCENE(collective_overlap),
    SCENE(changed),          SCENE(put_type),
    SCENE(put_changed),      SCENE(fence_conflict),
    SCENE(post_conflict),    SCENE(lock_conflict),
    SCENE(both_send),        SCENE(root_runs_ahead),
    SCENE(handles),          SCENE(request),
    SCENE(unreceived),       SCENE(heap_block),
    SCENE(static_variable),  SCENE(local_variable),
    SCENE(across_variables), SCENE(untyped),
    SCENE(cancelled),        SCENE(discarding),
    SCENE(early_reply),      SCENE(signals),
    SCENE(declared_type),    SCENE(same_buffer),
    SCENE(overwritten),      SCENE(window_memory),
    SCENE(many_handles),
};

int main(int count, char **words) {
    test_start();
    is_wrong = !strcmp(words[1], "wrong");
    is_first = world_rank % 2 == 0;
    partner = world_rank ^ 1;
    for (int i = 0; i < LENGTH(scenes); i++) {
        bool is_chosen = count == 2;
        for (int word = 2; word < count; word++) is_chosen |= !strcmp(words[word], scenes[i].name);
        if (is_chosen) scenes[i].play();
        if (is_chosen) MPI_Barrier(WORLD);
    }
    return test_finish();
}
