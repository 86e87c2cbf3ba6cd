/* Wrong calls get their error class and the numbers, and change no memory. */
#include "rma/windows.h"

#include <string.h>

enum { INTS = 5000, BYTES = INTS * sizeof(int) };

static int ones[2 * INTS], next_rank;

static void expect_untouched(const char *memory) {
    MPI_Barrier(WORLD);
    for (int i = 0; i < BYTES; i++) EXPECT_EQUAL(memory[i], 0);
    MPI_Barrier(WORLD);
}

/* Another host checks a short access to a dynamic window, so its error comes with the flush. */
#define EXPECT_RANGE(call, words)                                                                  \
    EXPECT_ERROR((call) ?: MPI_Win_flush(next_rank, win), MPI_ERR_RMA_RANGE,                       \
                 window->kind == DYNAMIC ? "not all attached" : (words))

static void test_ranges(const struct window *window) {
    MPI_Win win = window->win;
    MPI_Aint start = window->starts[next_rank], last = start + BYTES - 4;
    int results[INTS], to = next_rank;
    MPI_Datatype backwards;
    MPI_Type_vector(INTS, 1, -1, MPI_INT, &backwards);
    MPI_Type_commit(&backwards);
    MPI_Win_lock_all(0, win);
    EXPECT_RANGE(MPI_Put(ones, 2, MPI_INT, to, last, 2, MPI_INT, win),
                 "8 bytes from offset 19996, but the window on rank");
    EXPECT_RANGE(MPI_Put(ones, INTS + 1, MPI_INT, to, start, INTS + 1, MPI_INT, win), "has 20000");
    EXPECT_RANGE(MPI_Put(ones, 1, MPI_INT, to, last, 2, MPI_INT, win), "8 bytes");
    EXPECT_RANGE(MPI_Get(results, 1, MPI_INT, to, start - 1, 1, MPI_INT, win), "offset -1");
    EXPECT_RANGE(MPI_Accumulate(ones, INTS, MPI_INT, to, last - 4, 1, backwards, MPI_SUM, win),
                 "offset -4");
    EXPECT_RANGE(MPI_Get_accumulate(ones, 1, MPI_INT, results, 2, MPI_INT, to, last, 2, MPI_INT,
                                    MPI_SUM, win),
                 "8 bytes");
    EXPECT_RANGE(MPI_Fetch_and_op(ones, results, MPI_INT, to, last + 4, MPI_SUM, win), "20000");
    EXPECT_RANGE(MPI_Compare_and_swap(ones, &(int){0}, results, MPI_INT, to, last + 1, win),
                 "19997");
    EXPECT_RANGE(MPI_Put(ones, 1, MPI_INT, to, INT64_MAX - 1, 1, MPI_INT, win), "offset 92233");
    MPI_Request request;
    EXPECT_RANGE(MPI_Rget(results, 2, MPI_INT, to, last, 2, MPI_INT, win, &request)
                     ?: MPI_Wait(&request, MPI_STATUS_IGNORE),
                 "8 bytes");
    EXPECT(!MPI_Put(NULL, 0, MPI_INT, to, last + 400, 0, MPI_INT, win));
    EXPECT(!MPI_Put(ones, 1, MPI_INT, MPI_PROC_NULL, -5, 1, MPI_INT, win));
    EXPECT(!MPI_Get(results, INTS, MPI_INT, to, last, 1, backwards, win));
    EXPECT(!MPI_Win_unlock_all(win));
    MPI_Type_free(&backwards);
}

#define EXPECT_SYNC(call, words) EXPECT_ERROR(call, MPI_ERR_RMA_SYNC, words)

static void test_epochs(const struct window *window) {
    MPI_Win win = window->win;
    MPI_Group nobody = MPI_GROUP_EMPTY;
    int flag, to = next_rank;
#define PUT MPI_Put(ones, 1, MPI_INT, to, window->starts[to], 1, MPI_INT, win)
    EXPECT_SYNC(PUT, "no epoch is open for target rank");
    EXPECT_SYNC(MPI_Fetch_and_op(ones, &flag, MPI_INT, to, window->starts[to], MPI_SUM, win),
                "epoch");
    EXPECT_SYNC(MPI_Win_unlock(0, win), "has not locked rank 0");
    EXPECT_SYNC(MPI_Win_flush(1, win), "has not locked rank 1");
    EXPECT_SYNC(MPI_Win_flush_local_all(win), "has not locked any");
    EXPECT_SYNC(MPI_Win_unlock_all(win), "MPI_Win_lock_all");
    EXPECT_SYNC(MPI_Win_complete(win), "MPI_Win_start");
    EXPECT_SYNC(MPI_Win_wait(win), "MPI_Win_post");
    EXPECT_SYNC(MPI_Win_test(win, &flag), "MPI_Win_post");

    MPI_Win_fence(0, win);
    EXPECT_SYNC(MPI_Win_flush(to, win), "has not locked");
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    EXPECT_SYNC(PUT, "no epoch");

    MPI_Win_lock(MPI_LOCK_SHARED, world_rank, 0, win);
    EXPECT_SYNC(PUT, "no epoch");
    EXPECT_SYNC(MPI_Win_lock(MPI_LOCK_SHARED, world_rank, 0, win), "already locked");
    EXPECT_SYNC(MPI_Win_lock_all(0, win), "MPI_Win_unlock first");
    EXPECT_SYNC(MPI_Win_fence(0, win), "MPI_Win_unlock first");
    EXPECT_SYNC(MPI_Win_post(nobody, 0, win), "MPI_Win_unlock first");
    EXPECT_SYNC(MPI_Win_free(&win), "MPI_Win_unlock first");
    MPI_Win_unlock(world_rank, win);

    MPI_Win_lock_all(0, win);
    EXPECT_SYNC(MPI_Win_unlock(to, win), "MPI_Win_unlock_all");
    EXPECT_SYNC(MPI_Win_start(nobody, 0, win), "MPI_Win_unlock_all");
    MPI_Win_unlock_all(win);

    MPI_Win_post(nobody, 0, win);
    EXPECT_SYNC(MPI_Win_post(nobody, 0, win), "MPI_Win_wait");
    MPI_Win_start(nobody, 0, win);
    EXPECT_SYNC(PUT, "no epoch");
    EXPECT_SYNC(MPI_Win_lock(MPI_LOCK_SHARED, to, 0, win), "MPI_Win_complete");
    EXPECT(!MPI_Win_complete(win) && !MPI_Win_wait(win));
}

/* Only an operation makes a fence's epoch one that must be closed. */
static void test_free_after_fence(const struct window *window) {
    MPI_Win win = window->win;
    int value, to = next_rank;
    MPI_Win_fence(0, win);
    MPI_Get(&value, 1, MPI_INT, to, window->starts[to], 1, MPI_INT, win);
    EXPECT_SYNC(MPI_Win_free(&win), "close it with another MPI_Win_fence");
    MPI_Win_fence(0, win);
    MPI_Fetch_and_op(NULL, &value, MPI_INT, to, window->starts[to], MPI_NO_OP, win);
    EXPECT_SYNC(MPI_Win_free(&win), "close it with another MPI_Win_fence");
    EXPECT(!MPI_Win_fence(0, win) && value == 0);
}

static void never_called(void *in, void *inout, int *count, MPI_Datatype *type) {
    FAIL("called with %p %p %d %p", in, inout, *count, (void *)type);
}

static void test_arguments(const struct window *window) {
    MPI_Win win = window->win;
    MPI_Aint at = window->starts[0];
    MPI_Op own;
    int results[2];
    MPI_Op_create(never_called, true, &own);
    EXPECT_ERROR(MPI_Win_lock(7, 0, 0, win), MPI_ERR_LOCKTYPE, "lock_type is 7");
    EXPECT_ERROR(MPI_Win_lock(MPI_LOCK_SHARED, 99, 0, win), MPI_ERR_RANK, "rank is 99");
    EXPECT_ERROR(MPI_Win_fence(1, win), MPI_ERR_ASSERT, "assert is 1");
    MPI_Win_lock_all(0, win);
    EXPECT_ERROR(MPI_Put(ones, 1, MPI_INT, -7, at, 1, MPI_INT, win), MPI_ERR_RANK, "is -7");
    EXPECT_ERROR(MPI_Put(NULL, 1, MPI_INT, 0, at, 1, MPI_INT, win), MPI_ERR_BUFFER, "origin_addr");
    EXPECT_ERROR(MPI_Put(ones, 2, MPI_INT, 0, at, 1, MPI_INT, win), MPI_ERR_TRUNCATE, "8 bytes");
    EXPECT_ERROR(MPI_Get(results, 1, MPI_INT, 0, at, 2, MPI_INT, win), MPI_ERR_TRUNCATE, "holds 4");
    EXPECT_ERROR(MPI_Put_c(ones, 1, MPI_INT, 0, at, INT64_MAX, MPI_INT, win), MPI_ERR_COUNT,
                 "target_count");
#define ACCUMULATE(from, to, op) MPI_Accumulate(ones, 1, from, 0, at, 1, to, op, win)
    EXPECT_ERROR(ACCUMULATE(MPI_INT, MPI_INT, own), MPI_ERR_OP, "user-defined");
    EXPECT_ERROR(ACCUMULATE(MPI_INT, MPI_INT, MPI_NO_OP), MPI_ERR_OP, "MPI_NO_OP");
    EXPECT_ERROR(ACCUMULATE(MPI_FLOAT, MPI_FLOAT, MPI_BOR), MPI_ERR_OP, "MPI_FLOAT");
    EXPECT_ERROR(ACCUMULATE(MPI_INT, MPI_FLOAT, MPI_SUM), MPI_ERR_TYPE, "MPI_FLOAT");
    EXPECT_ERROR(ACCUMULATE(MPI_BYTE, MPI_BYTE, MPI_SUM), MPI_ERR_OP, "MPI_BYTE");
    EXPECT(!MPI_Get_accumulate(ones, 0, MPI_BYTE, results, 0, MPI_BYTE, 0, at, 0, MPI_BYTE, MPI_SUM,
                               win));
    EXPECT_ERROR(MPI_Compare_and_swap(ones, ones, results, MPI_FLOAT, 0, at, win), MPI_ERR_TYPE,
                 "MPI_FLOAT");
    MPI_Win_unlock_all(win);
    MPI_Op_free(&own);
    if (window->kind != DYNAMIC)
        EXPECT_ERROR(MPI_Win_attach(win, results, 4), MPI_ERR_RMA_FLAVOR, "create_dynamic");
}

/* A datatype may skip what is not attached, but a region that has been detached is gone. */
static void test_attachments(void) {
    static int memory[3];
    MPI_Win win;
    MPI_Aint own, start, size;
    MPI_Datatype ends;
    MPI_Type_vector(2, 1, 2, MPI_INT, &ends);
    MPI_Type_commit(&ends);
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    EXPECT(!MPI_Win_attach(win, memory, 4) && !MPI_Win_attach(win, memory + 2, 4));
    EXPECT(!MPI_Win_attach(win, memory + 1, 0) && !MPI_Win_detach(win, memory + 1));
    EXPECT_ERROR(MPI_Win_attach(win, memory + 1, 5), MPI_ERR_RMA_ATTACH, "overlap");
    EXPECT_ERROR(MPI_Win_detach(win, memory + 1), MPI_ERR_BASE, "no attached region");
    EXPECT_ERROR(MPI_Win_shared_query(win, 0, &size, &(int){0}, &own), MPI_ERR_RMA_FLAVOR,
                 "dynamic");
    MPI_Get_address(memory, &own);
    MPI_Sendrecv(&own, 1, MPI_AINT, (world_rank + world_size - 1) % world_size, 0, &start, 1,
                 MPI_AINT, next_rank, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Win_fence(0, win);
    EXPECT(!MPI_Put(ones, 2, MPI_INT, next_rank, start, 1, ends, win) && !MPI_Win_fence(0, win));
    MPI_Win_detach(win, memory + 2);
    MPI_Win_fence(0, win);
    EXPECT_ERROR(MPI_Put((int[]){5, 5}, 2, MPI_INT, next_rank, start, 1, ends, win),
                 MPI_ERR_RMA_RANGE, "the 4 bytes at address");
    MPI_Win_fence(0, win);
    EXPECT(memory[0] == 1 && memory[1] == 0 && memory[2] == 1);
    MPI_Win freed = win;
    MPI_Win_free(&win);
    EXPECT_ERROR(MPI_Win_fence(0, freed), MPI_ERR_WIN, "has been freed");
    EXPECT_ERROR(MPI_Win_free(&win), MPI_ERR_WIN, "MPI_WIN_NULL");
    MPI_Type_free(&ends);
}

static void test_creation(void) {
    MPI_Win win;
    void *base;
    MPI_Info none = MPI_INFO_NULL;
    EXPECT_ERROR(MPI_Win_create(ones, -1, 1, none, WORLD, &win), MPI_ERR_SIZE, "size is -1");
    EXPECT_ERROR(MPI_Win_create(ones, 4, 0, none, WORLD, &win), MPI_ERR_DISP, "disp_unit is 0");
    EXPECT_ERROR(MPI_Win_create(NULL, 4, 1, none, WORLD, &win), MPI_ERR_BASE, "base is NULL");
    EXPECT_ERROR(
        MPI_Win_allocate(world_rank == 1 ? (MPI_Aint)1 << 50 : 8, 1, none, WORLD, &base, &win),
        MPI_ERR_NO_MEM, "");
    EXPECT_ERROR(MPI_Win_allocate(INT64_MAX, 1, none, WORLD, &base, &win), MPI_ERR_NO_MEM, "bytes");
    EXPECT_ERROR(MPI_Alloc_mem((MPI_Aint)1 << 45, none, &base), MPI_ERR_NO_MEM, "bytes");
    if (!is_one_host())
        EXPECT_ERROR(MPI_Win_allocate_shared(8, 1, none, WORLD, &base, &win), MPI_ERR_RMA_SHARED,
                     "different hosts");
}

int main(void) {
    test_start();
    errors_return();
    next_rank = (world_rank + 1) % world_size;
    for (int i = 0; i < LENGTH(ones); i++) ones[i] = 1;
    test_creation();
    test_attachments();
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        struct window window = window_open(kind, BYTES);
        MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
        test_ranges(&window);
        test_epochs(&window);
        test_arguments(&window);
        test_free_after_fence(&window);
        expect_untouched(window.memory);
        window_close(&window);
    }
    return test_finish();
}
