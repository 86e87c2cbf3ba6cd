/* Calls in the order of a CUDA stream. Nothing synchronizes between the work that makes their data
 * and the work that uses their results. It is also built for MPICH's ABI. */
#include "lane.h"

#include <string.h>
#include <unistd.h>

enum { COUNT = 50000, BYTES = 4 * COUNT };

static int next, previous;

static void copy_in_order(struct lane lane, struct mirror to, struct mirror from) {
    CU(cu.MemcpyAsync((uintptr_t)to.memory, (uintptr_t)from.memory, to.bytes, lane.cuda));
}

/* A buffer goes all round the ring, and so comes back. */
static void circulate(struct lane lane, enum place place) {
    struct mirror source = mirror_random(ON_DEVICE, BYTES, world_rank);
    struct mirror out = mirror_random(place, BYTES, 98), in = mirror_random(place, BYTES, 99);
    struct mirror seen = mirror_random(ON_DEVICE, BYTES, 97);
    MPI_Status statuses[3] = {0};
    copy_in_order(lane, out, source);
    for (int round = 0; round < world_size; round++) {
        MPI_Request requests[3] = {[2] = MPI_REQUEST_NULL};
        MPIX_Isend_enqueue(out.memory, COUNT, MPI_INT, next, round, lane.comm, &requests[0]);
        MPIX_Irecv_enqueue(in.memory, COUNT, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, lane.comm,
                           &requests[1]);
        MPIX_Waitall_enqueue(3, requests, statuses);
        EXPECT(requests[0] == MPI_REQUEST_NULL && requests[1] == MPI_REQUEST_NULL);
        if (round == 0) copy_in_order(lane, seen, in);
        copy_in_order(lane, out, in);
    }
    CU(cu.StreamSynchronize(lane.cuda));
    EXPECT(statuses[1].MPI_SOURCE == previous && statuses[1].MPI_TAG == world_size - 1);
    EXPECT(statuses[2].MPI_SOURCE == MPI_ANY_SOURCE && statuses[2].MPI_TAG == MPI_ANY_TAG);
    fill_random(seen.expected, BYTES, previous), fill_random(out.expected, BYTES, world_rank);
    MIRROR_CHECK_AND_FREE(seen), MIRROR_CHECK_AND_FREE(out);
    mirror_free(source), mirror_free(in);
}

/* The first stream waits for a message that the second sends only later. The message is short, and
 * its type is freed early. */
static void cross_streams(struct lane first, struct lane second) {
    struct mirror out = mirror_random(ON_DEVICE, 40, world_rank),
                  in = mirror_random(ON_DEVICE, 400, 99);
    struct mirror echo = mirror_random(ON_DEVICE, 40, 98);
    MPI_Datatype spaced;
    MPI_Request request;
    MPI_Status status;
    int count;
    MPI_Type_create_resized(MPI_INT, 0, 8, &spaced);
    MPI_Type_commit(&spaced);
    MPIX_Recv_enqueue(in.memory, 50, spaced, previous, 1, first.comm, &status);
    MPI_Type_free(&spaced);
    MPIX_Irecv_enqueue(echo.memory, 10, MPI_INT, previous, 2, second.comm, &request);
    MPIX_Send_enqueue(out.memory, 10, MPI_INT, next, 2, second.comm);
    MPIX_Wait_enqueue(&request, MPI_STATUS_IGNORE);
    CU(cu.StreamSynchronize(second.cuda));
    MPI_Send(out.expected, 10, MPI_INT, next, 1, first.comm);
    CU(cu.StreamSynchronize(first.cuda));
    MPI_Get_count(&status, MPI_INT, &count);
    EXPECT_EQUAL(count, 10);
    fill_random(echo.expected, 40, previous);
    for (int i = 0; i < 10; i++) memcpy(in.expected + 8 * i, echo.expected + 4 * i, 4);
    MIRROR_CHECK_AND_FREE(in), MIRROR_CHECK_AND_FREE(echo), mirror_free(out);
}

static void reduce_twice(struct lane lane, enum place place, MPI_Datatype type, MPI_Op op) {
    struct mirror in = mirror_random(place, BYTES, world_rank),
                  out = mirror_random(ON_DEVICE, BYTES, 99);
    MPI_Allreduce(in.expected, out.expected, BYTES / 8, type, op, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, out.expected, BYTES / 8, type, op, WORLD);
    MPIX_Allreduce_enqueue(in.memory, out.memory, BYTES / 8, type, op, lane.comm);
    MPIX_Allreduce_enqueue(MPI_IN_PLACE, out.memory, BYTES / 8, type, op, lane.comm);
    CU(cu.StreamSynchronize(lane.cuda));
    MIRROR_CHECK_AND_FREE(in), MIRROR_CHECK_AND_FREE(out);
}

/* A driver may finish all the GPU's work before it loads a kernel or maps memory. */
static void work_beside_a_waiting_stream(struct lane lane) {
    enum { LARGE = 300000 };
    struct mirror data = mirror_random(ON_DEVICE, LARGE, world_rank);
    int got = -1;
    MPI_Allreduce(MPI_IN_PLACE, data.expected, LARGE / 2, MPI_SHORT, MPI_BXOR, WORLD);
    MPIX_Recv_enqueue(&got, 1, MPI_INT, previous, 0, lane.comm, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, data.memory, LARGE / 2, MPI_SHORT, MPI_BXOR, WORLD);
    MPI_Send(&world_rank, 1, MPI_INT, next, 0, lane.comm);
    CU(cu.StreamSynchronize(lane.cuda));
    EXPECT_EQUAL(got, previous);
    MIRROR_CHECK_AND_FREE(data);
}

/* Nor may it allocate meanwhile. The calls need blocks of sizes that have not been seen, a new
 * stream, and a table for a new type. */
static void need_memory_beside_a_waiting_stream(struct lane lane) {
    enum { HALF = 700001, WHOLE = 2 * HALF };
    struct mirror out = mirror_random(ON_DEVICE, WHOLE, world_rank);
    struct mirror in = mirror_random(ON_DEVICE, 3 * HALF, 99),
                  again = mirror_random(ON_DEVICE, 3 * HALF, 99);
    MPI_Datatype parted;
    MPI_Request requests[2];
    int got = -1;
    MPI_Type_indexed(3, (int[]){HALF, 1, HALF - 1}, (int[]){0, 2 * HALF, 2 * HALF + 1}, MPI_BYTE,
                     &parted);
    MPI_Type_commit(&parted);
    MPIX_Recv_enqueue(&got, 1, MPI_INT, previous, 0, lane.comm, MPI_STATUS_IGNORE);
    struct lane other = lane_open();
    MPIX_Irecv_enqueue(in.memory, 1, parted, previous, 0, other.comm, &requests[0]);
    MPIX_Isend_enqueue(out.memory, WHOLE, MPI_BYTE, next, 0, other.comm, &requests[1]);
    MPIX_Waitall_enqueue(2, requests, MPI_STATUSES_IGNORE);
    CU(cu.StreamSynchronize(other.cuda));
    MPI_Sendrecv(out.memory, WHOLE, MPI_BYTE, next, 0, again.memory, 1, parted, previous, 0, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Send(&world_rank, 1, MPI_INT, next, 0, lane.comm);
    CU(cu.StreamSynchronize(lane.cuda));
    EXPECT_EQUAL(got, previous);
    fill_random(out.expected, WHOLE, previous);
    memcpy(in.expected, out.expected, HALF), memcpy(in.expected + WHOLE, out.expected + HALF, HALF);
    memcpy(again.expected, in.expected, in.bytes);
    MIRROR_CHECK_AND_FREE(in), MIRROR_CHECK_AND_FREE(again), mirror_free(out);
    MPI_Type_free(&parted);
    lane_close(&other);
}

/* A driver may put a plain send's copy behind a stream, whose message then comes late. */
static void copy_behind_a_waiting_stream(struct lane lane) {
    struct mirror data = mirror_random(ON_DEVICE, 100, 1);
    char seen[100];
    int got = -1;
    MPI_Barrier(WORLD);
    if (world_rank == 0) {
        cuda_share_one_queue(true);
        MPIX_Recv_enqueue(&got, 1, MPI_INT, 1, 0, lane.comm, MPI_STATUS_IGNORE);
        MPI_Send(data.memory, 100, MPI_BYTE, 1, 0, WORLD);
        CU(cu.StreamSynchronize(lane.cuda));
        cuda_share_one_queue(false);
        EXPECT_EQUAL(got, 1);
    } else if (world_rank == 1) {
        usleep(50000);
        MPI_Send(&world_rank, 1, MPI_INT, 0, 0, lane.comm);
        MPI_Recv(seen, 100, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        EXPECT(!memcmp(seen, data.expected, 100));
    }
    mirror_free(data);
}

static void misuse(struct lane lane) {
    CUresult (*begin_capture)(CUstream, unsigned) = cuda_symbol("cuStreamBeginCapture_v2");
    CUresult (*end_capture)(CUstream, void **) = cuda_symbol("cuStreamEndCapture");
    enum { RELAXED = 2 };
    MPI_Request request;
    errors_return();
    MPI_Comm_set_errhandler(lane.comm, MPI_ERRORS_RETURN);
    MPIX_Isend_enqueue(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, lane.comm, &request);
    EXPECT_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_REQUEST, "needs MPIX_Wait_enqueue");
    MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, lane.comm, &request);
    EXPECT_ERROR(MPIX_Wait_enqueue(&request, MPI_STATUS_IGNORE), MPI_ERR_REQUEST,
                 "not from an enqueued call");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CU(begin_capture(lane.cuda, RELAXED));
    EXPECT_ERROR(MPIX_Send_enqueue(NULL, 0, MPI_INT, 0, 0, lane.comm),
                 MPI_ERR_UNSUPPORTED_OPERATION, "captured");
    CU(end_capture(lane.cuda, &(void *){NULL}));
}

int main(void) {
    test_start();
    cuda_start();
    next = (world_rank + 1) % world_size, previous = (world_rank + world_size - 1) % world_size;
    struct lane first = lane_open(), second = lane_open();
    need_memory_beside_a_waiting_stream(first);
    for (enum place place = ON_DEVICE; place < PLACE_COUNT; place++) circulate(first, place);
    cross_streams(first, second);
    reduce_twice(first, ON_DEVICE, MPI_INT64_T, MPI_SUM);
    reduce_twice(second, IN_PINNED, MPI_SHORT_INT, MPI_MINLOC);
    work_beside_a_waiting_stream(first);
    if (world_size > 1) copy_behind_a_waiting_stream(first);
    misuse(second);
    struct lane legacy = lane_on(NULL);
    circulate(legacy, ON_DEVICE);
    lane_close(&legacy);

    /* All may be freed, and MPI finalized, with work still in the stream. */
    int total = 1;
    MPIX_Allreduce_enqueue(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, first.comm);
    lane_close(&first), lane_close(&second);
    EXPECT(first.stream == MPIX_STREAM_NULL);
    int code = cuda_finish();
    EXPECT_EQUAL(total, world_size);
    return code;
}
