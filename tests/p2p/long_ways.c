/* Long messages between every kind of memory, for long enough that each way of moving them is
 * tried. With an argument, malloc's blocks must be shared too. */
#include "support/check.h"

#include <string.h>

enum { BYTES = 600000, ROUNDS = 14, MARGIN = 0x55 };
enum kind { FROM_MALLOC, FROM_ALLOC_MEM, FROM_WINDOW, KIND_COUNT };

static uint64_t random_state;

static void fill(char *data, int bytes, int seed) {
    for (int i = 0; i < bytes; i++) data[i] = (char)(seed + i + i / 251);
}

static void send_one(char *out, int bytes, int seed, bool blocks) {
    MPI_Request request = MPI_REQUEST_NULL;
    fill(out, bytes, seed);
    if (blocks)
        MPI_Send(out, bytes, MPI_BYTE, 1, 0, WORLD);
    else
        MPI_Isend(out, bytes, MPI_BYTE, 1, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    memset(out, 0, (size_t)bytes);
}

/* `room` may be less than the message. */
static void receive_one(char *in, int bytes, int room, int seed, int stride) {
    static char expected[BYTES];
    MPI_Datatype element;
    MPI_Type_create_resized(MPI_BYTE, 0, stride, &element);
    MPI_Type_commit(&element);
    memset(in - 1, MARGIN, (size_t)room * stride + 2);
    int error = MPI_Recv(in, room, element, 0, 0, WORLD, MPI_STATUS_IGNORE);
    if (room < bytes)
        EXPECT_ERROR(error, MPI_ERR_TRUNCATE, "holds");
    else
        EXPECT(!error);
    fill(expected, room, seed);
    for (long i = 0; i < room; i++) EXPECT_EQUAL(in[i * stride], expected[i]);
    EXPECT(in[-1] == MARGIN && in[(long)room * stride] == MARGIN);
    MPI_Type_free(&element);
}

static void pass_messages(char *out, char *in) {
    for (int round = 0; round < 2 * ROUNDS; round++) {
        int bytes = random_between(&random_state, 270000, 290000),
            seed = random_between(&random_state, 0, 255);
        int skip = random_between(&random_state, 1, 99),
            oddity = random_between(&random_state, 0, 7);
        if (world_rank == 0) send_one(out + skip, bytes, seed, round < ROUNDS);
        if (world_rank == 1)
            receive_one(in + 100 - skip, bytes, bytes - 3 * (oddity == 0), seed, 1 + (oddity == 1));
    }
}

static unsigned long long bytes_fetched(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
    unsigned long long bytes;
    EXPECT(!MPI_T_pvar_read(session, handle, &bytes));
    return bytes;
}

int main(int argc, char **argv) {
    char *memory[KIND_COUNT];
    int index;
    MPI_Win window;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle fetched;
    test_start();
    errors_return();
    random_state = random_seed();
    MPI_T_init_thread(MPI_THREAD_SINGLE, &index);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_get_index("tutti_shared_memory_bytes_fetched", MPI_T_PVAR_CLASS_AGGREGATE, &index);
    MPI_T_pvar_handle_alloc(session, index, NULL, &fetched, &index);
    MPI_T_pvar_start(session, fetched);
    memory[FROM_MALLOC] = allocate(BYTES, 1);
    MPI_Alloc_mem(BYTES, MPI_INFO_NULL, &memory[FROM_ALLOC_MEM]);
    MPI_Win_allocate(BYTES, 1, MPI_INFO_NULL, WORLD, &memory[FROM_WINDOW], &window);
    for (enum kind from = 0; from < KIND_COUNT; from++) {
        unsigned long long before = bytes_fetched(session, fetched);
        for (enum kind to = 0; to < KIND_COUNT; to++) pass_messages(memory[from], memory[to]);
        /* Windows are mapped as MPI_Alloc_mem's blocks are, so their trials may be over. */
        bool must_fetch = from == FROM_ALLOC_MEM || (from == FROM_MALLOC && argc > 1 && *argv[1]);
        if (world_rank == 1 && must_fetch) EXPECT(bytes_fetched(session, fetched) > before);
    }
    MPI_Win_free(&window);
    MPI_Free_mem(memory[FROM_ALLOC_MEM]);
    free(memory[FROM_MALLOC]);
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
    return test_finish();
}
