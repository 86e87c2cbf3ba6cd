/* Tutti beside the program's own use of CUDA: its copies, its graphs, and its freeing of memory.
 * This needs the progress thread. */
#include "cuda_program.h"
#include "tool/watch.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

static int other;
static _Atomic uint32_t *gate;

static void *open_gate_later(void *unused) {
    usleep(30000);
    ++*gate;
    return unused;
}

/* cudaMemcpy, in a default stream that is still busy. It is `to`'s expected value from now on. */
static pthread_t copy_slowly(struct mirror to, struct mirror from) {
    CUresult (*copy)(CUdeviceptr, CUdeviceptr, size_t) = cuda_symbol("cuMemcpy");
    pthread_t opener;
    CU(cu.StreamGetCtx(NULL, &(CUcontext){NULL}));
    CU(cu.StreamWaitValue32(NULL, (uintptr_t)gate, *gate + 1, CUDA_STREAM_WAIT_VALUE_GEQ));
    EXPECT(!pthread_create(&opener, NULL, open_gate_later, NULL));
    CU(copy((uintptr_t)to.memory, (uintptr_t)from.memory, to.bytes));
    memcpy(to.expected, from.expected, to.bytes);
    return opener;
}

static void swap(struct mirror out, struct mirror in) {
    MPI_Sendrecv(out.memory, (int)out.bytes, MPI_BYTE, other, 0, in.memory, (int)in.bytes, MPI_BYTE,
                 other, 0, WORLD, MPI_STATUS_IGNORE);
}

/* The copy fills what is sent, or clears what is then received. */
static void follow_a_copy(enum place place, size_t bytes, bool is_of_output) {
    struct mirror source = mirror_random(ON_DEVICE, bytes, 10 + world_rank);
    struct mirror out = mirror_random(place, bytes, world_rank),
                  in = mirror_random(place, bytes, 9);
    pthread_t opener = copy_slowly(is_of_output ? out : in, source);
    swap(out, in);
    pthread_join(opener, NULL);
    CU(cu.StreamSynchronize(NULL));
    fill_random(in.expected, bytes, 10 * is_of_output + other);
    MIRROR_CHECK_AND_FREE(in), MIRROR_CHECK_AND_FREE(out), mirror_free(source);
}

/* Rank 1 is told to start once rank 0 captures. Rank 0 then leaves its receive to the progress
 * thread, and sends by itself. */
static void communicate_during_a_capture(size_t bytes) {
    CUresult (*begin_capture)(CUstream, unsigned) = cuda_symbol("cuStreamBeginCapture_v2");
    CUresult (*end_capture)(CUstream, void **) = cuda_symbol("cuStreamEndCapture");
    enum { GLOBAL = 0 };
    struct mirror out = mirror_random(ON_DEVICE, bytes, world_rank);
    struct mirror in = mirror_random(ON_DEVICE, bytes, 9);
    MPI_Request request;
    MPI_Irecv(in.memory, (int)bytes, MPI_BYTE, other, 0, WORLD, &request);
    if (world_rank == 0) CU(begin_capture(cuda_stream, GLOBAL));
    MPI_Barrier(WORLD);
    if (world_rank == 0) usleep(50000);
    MPI_Send(out.memory, (int)bytes, MPI_BYTE, other, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CUstreamCaptureMode mode = GLOBAL;
    CU(cu.ThreadExchangeStreamCaptureMode(&mode));
    EXPECT_EQUAL(mode, GLOBAL);
    if (world_rank == 0) CU(end_capture(cuda_stream, &(void *){NULL}));
    fill_random(in.expected, bytes, other);
    MIRROR_CHECK_AND_FREE(in), mirror_free(out);
}

/* The double ends a process that frees memory which another has mapped. A GPU would keep it. */
static void free_after_a_long_message(void) {
    enum { BYTES = 129 * MIB, SLACK = 64 * MIB };
    CUresult (*get_room)(size_t *, size_t *) = cuda_symbol("cuMemGetInfo_v2");
    struct watch fetched = watch("tutti_shared_memory_bytes_fetched", MPI_T_PVAR_CLASS_AGGREGATE);
    size_t before = 0, after = 0, total;
    if (get_room) CU(get_room(&before, &total));
    MPI_Barrier(WORLD);
    CUdeviceptr memory;
    CU(cu.MemAlloc(&memory, BYTES));
    char *end = (char *)memory + BYTES - sizeof other;
    int got = world_rank;
    cuda_copy(end, &got, sizeof got);
    if (world_rank == 0)
        MPI_Send((void *)memory, BYTES, MPI_BYTE, 1, 0, WORLD);
    else
        MPI_Recv((void *)memory, BYTES, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    cuda_copy(&got, end, sizeof got);
    EXPECT_EQUAL(got, 0);
    EXPECT_EQUAL(value_of(fetched), world_rank * BYTES);
    CU(cu.MemFree(memory));
    MPI_Barrier(WORLD);
    if (get_room) CU(get_room(&after, &total));
    if (after + SLACK < before) FAIL("%zu MiB did not come back", (before - after) / MIB);
}

int main(void) {
    test_start();
    MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
    cuda_start();
    other = 1 - world_rank;
    CU(cu.MemHostAlloc((void **)&gate, sizeof *gate, CUDA_MEMHOSTALLOC_DEVICEMAP));
    *gate = 0;
    for (enum place place = ON_DEVICE; place <= IN_POOL; place++)
        for (int i = 0; i < 4; i++) follow_a_copy(place, i & 1 ? 64 : 100000, i < 2);
    communicate_during_a_capture(64);
    communicate_during_a_capture(3 * MIB);
    free_after_a_long_message();
    MPI_T_finalize();
    return cuda_finish();
}
