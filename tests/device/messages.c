/* Point-to-point calls round a ring, between all kinds of memory. */
#include "cuda_program.h"
#include "tool/watch.h"

#include <string.h>

enum { TAG = 5, PARTITIONS = 4 };

static int next, previous;
static uint64_t state;

/* `count` ints, `stride` ints apart. */
struct side {
    struct mirror mirror;
    char *start; /* not an allocation's base */
    int stride;
    MPI_Datatype type;
};

enum { LEAD = 24 };

static struct side side_create(enum place place, int count, int stride, uint64_t seed) {
    struct side side = {mirror_random(place, LEAD + (size_t)count * stride * 4 + 8, seed),
                        .stride = stride};
    side.start = side.mirror.memory + LEAD;
    MPI_Type_create_resized(MPI_INT, 0, 4 * stride, &side.type);
    MPI_Type_commit(&side.type);
    return side;
}

static void expect_message(struct side *to, int count, int stride, uint64_t seed) {
    size_t bytes = LEAD + (size_t)count * stride * 4;
    char *sent = allocate(bytes, 1);
    fill_random(sent, bytes, seed);
    for (size_t i = 0; i < (size_t)count; i++)
        memcpy(to->mirror.expected + LEAD + i * to->stride * 4, sent + LEAD + i * stride * 4, 4);
    free(sent);
}

enum mode { STANDARD, SYNCHRONOUS, BUFFERED, PERSISTENT, PROBED, PARTITIONED, MODE_COUNT };

static void exchange_persistently(struct side *out, struct side *in, int count, bool in_parts) {
    MPI_Request requests[2];
    if (in_parts) {
        MPI_Precv_init(in->start, 2, count / 2, in->type, previous, TAG, WORLD, MPI_INFO_NULL,
                       &requests[0]);
        MPI_Psend_init(out->start, PARTITIONS, count / PARTITIONS, out->type, next, TAG, WORLD,
                       MPI_INFO_NULL, &requests[1]);
    } else {
        MPI_Recv_init(in->start, count, in->type, previous, TAG, WORLD, &requests[0]);
        MPI_Send_init(out->start, count, out->type, next, TAG, WORLD, &requests[1]);
    }
    MPI_Type_free(&out->type), MPI_Type_free(&in->type);
    for (int round = 0; round < 2; round++) {
        cuda_copy(in->mirror.memory, in->mirror.expected, in->mirror.bytes);
        MPI_Startall(2, requests);
        for (int i = PARTITIONS; in_parts && i--;) MPI_Pready(i, requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);
}

static void exchange(enum mode mode, struct side *out, struct side *in, int count) {
    if (mode == PERSISTENT || mode == PARTITIONED)
        return exchange_persistently(out, in, count, mode == PARTITIONED);
    MPI_Request request;
    MPI_Message message;
    MPI_Status status;
    int received;
    (mode == SYNCHRONOUS ? MPI_Issend
     : mode == BUFFERED  ? MPI_Ibsend
                         : MPI_Isend)(out->start, count, out->type, next, TAG, WORLD, &request);
    MPI_Type_free(&out->type);
    if (mode == PROBED) {
        MPI_Mprobe(previous, TAG, WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(in->start, count, in->type, &message, &status);
    } else {
        MPI_Recv(in->start, count, in->type, previous, TAG, WORLD, &status);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Get_count(&status, in->type, &received);
    EXPECT_EQUAL(received, count);
    MPI_Type_free(&in->type);
}

static enum place draw_place(void) {
    return random_between(&state, 0, 1) ? ON_DEVICE : random_between(&state, 0, PLACE_COUNT - 1);
}

/* The counts lie round a cell, a packet, the eager limit and the staging chunks. */
static void all_modes_and_sizes(void) {
    static const int counts[] = {0, 4, 12, 4096, 4100, 32772, 131072, 280004};
    for (enum mode mode = 0; mode < MODE_COUNT; mode++)
        for (int i = 0; i < LENGTH(counts); i++) {
            int stride = random_between(&state, 1, 2);
            uint64_t seed = random_next(&state);
            struct side out = side_create(draw_place(), counts[i], stride, seed + world_rank);
            struct side in =
                side_create(draw_place(), counts[i], random_between(&state, 1, 2), ~seed);
            exchange(mode, &out, &in, counts[i]);
            expect_message(&in, counts[i], stride, seed + previous);
            MIRROR_CHECK_AND_FREE(in.mirror);
            MIRROR_CHECK_AND_FREE(out.mirror);
        }
}

static void replace_and_truncate(void) {
    enum { BYTES = 100000, ROOM = 60001 };
    struct mirror both = mirror_random(ON_DEVICE, BYTES, world_rank);
    MPI_Sendrecv_replace(both.memory, BYTES, MPI_BYTE, next, TAG, previous, TAG, WORLD,
                         MPI_STATUS_IGNORE);
    fill_random(both.expected, BYTES, previous);
    struct mirror short_one = mirror_random(ON_DEVICE, BYTES, 99);
    EXPECT_ERROR(MPI_Sendrecv(both.memory, BYTES, MPI_BYTE, previous, TAG, short_one.memory, ROOM,
                              MPI_BYTE, next, TAG, WORLD, MPI_STATUS_IGNORE),
                 MPI_ERR_TRUNCATE, "holds 60001 bytes");
    fill_random(short_one.expected, ROOM, world_rank);
    MIRROR_CHECK_AND_FREE(short_one);
    MIRROR_CHECK_AND_FREE(both);
}

/* More transfers at once than there are conveyors or room in a ring. */
static void many_at_once(void) {
    enum { COUNT = 300, EACH = 17000 };
    struct mirror out = mirror_random(ON_DEVICE, COUNT * EACH, world_rank);
    struct mirror in = mirror_random(ON_DEVICE, COUNT * EACH, 99);
    MPI_Request requests[2 * COUNT];
    for (int i = 0; i < COUNT; i++) {
        MPI_Isend(out.memory + i * EACH, EACH, MPI_BYTE, next, i, WORLD, &requests[i]);
        MPI_Irecv(in.memory + i * EACH, EACH, MPI_BYTE, previous, i, WORLD, &requests[COUNT + i]);
    }
    MPI_Waitall(2 * COUNT, requests, MPI_STATUSES_IGNORE);
    fill_random(in.expected, in.bytes, previous);
    MIRROR_CHECK_AND_FREE(in);
    mirror_free(out);
}

static void pass_on(struct mirror out, uint64_t seed_of_previous) {
    struct mirror in = mirror_random(ON_DEVICE, out.bytes, 99);
    MPI_Sendrecv(out.memory, (int)out.bytes, MPI_BYTE, next, TAG, in.memory, (int)in.bytes,
                 MPI_BYTE, previous, TAG, WORLD, MPI_STATUS_IGNORE);
    fill_random(in.expected, in.bytes, seed_of_previous);
    MIRROR_CHECK_AND_FREE(in);
}

/* Each message comes from a new allocation: first at addresses that come back, and then from more
 * allocations than stay mapped. */
static void reuse_addresses(bool is_one_host) {
    enum { ROUNDS = 80 };
    struct watch fetched = watch("tutti_shared_memory_bytes_fetched", MPI_T_PVAR_CLASS_AGGREGATE);
    int (*count_mappings)(void) = cuda_symbol("double_count_mappings");
    int limit = atoi(getenv("TUTTI_CUDA_MAPPINGS") ?: "2"); /* the two neighbours' outboxes */
    struct mirror kept[ROUNDS];
    size_t total = 0;
    for (int i = -ROUNDS; i < ROUNDS; i++) {
        uint64_t seed = random_next(&state);
        struct mirror out =
            mirror_random(ON_DEVICE, random_between(&state, 2, 4) * 10000, seed + world_rank);
        pass_on(out, seed + previous);
        total += out.bytes;
        if (i < 0)
            mirror_free(out);
        else
            kept[i] = out;
        EXPECT(!count_mappings || count_mappings() <= limit);
    }
    if (is_one_host && cuda_has_ipc()) {
        EXPECT_EQUAL(value_of(fetched), world_size > 1 ? total : 0);
        if (count_mappings && world_size > 1)
            EXPECT_EQUAL(count_mappings(), limit > 2 || world_size > 2 ? limit : 1);
    }
    for (int i = 0; i < ROUNDS; i++) mirror_free(kept[i]);
}

/* All that Tutti made in the old context is gone, though the handle is the same. */
static void reset_device(void) {
    CUresult (*reset)(CUdevice) = cuda_symbol("cuDevicePrimaryCtxReset_v2");
    CUdevice device;
    MPI_Barrier(WORLD);
    CU(cu.DeviceGet(&device, 0));
    CU(reset(device));
    cuda_use_device(0);
    MPI_Barrier(WORLD);
    replace_and_truncate();
}

int main(int argc, char **argv) {
    bool is_one_host = argc < 2 || strcmp(argv[1], "hosts") != 0;
    if (argc > 2) cuda_load(); /* so that the network is asked to reach GPUs */
    test_start();
    MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
    errors_return();
    cuda_start();
    next = (world_rank + 1) % world_size, previous = (world_rank + world_size - 1) % world_size;
    state = random_seed();
    struct mirror room = mirror_random(ON_DEVICE, 1000, 0);
    EXPECT_ERROR(MPI_Buffer_attach(room.memory, 1000), MPI_ERR_BUFFER, "is in GPU memory");
    mirror_free(room);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    all_modes_and_sizes();
    replace_and_truncate();
    many_at_once();
    reuse_addresses(is_one_host);
    reset_device();
    if (world_rank % 2) cuda_use_device(1);
    replace_and_truncate();
    MPI_Buffer_detach(&(void *){NULL}, &(int){0});
    MPI_T_finalize();
    return cuda_finish();
}
