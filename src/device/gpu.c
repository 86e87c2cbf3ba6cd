#include "device/gpu.h"

#include "base/error.h"
#include "base/lock.h"
#include "device/kernels.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct gpu *gpus;

/* The query fails until the program initializes the driver, and then all memory is the host's. */
bool allocation_find(const void *address, struct allocation *allocation) {
    if (!driver_is_loaded() || !cuda.PointerGetAttributes) return false;
    CUpointer_attribute attributes[] = {CUDA_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                        CUDA_POINTER_ATTRIBUTE_IS_MANAGED,
                                        CUDA_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
                                        CUDA_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                        CUDA_POINTER_ATTRIBUTE_RANGE_SIZE,
                                        CUDA_POINTER_ATTRIBUTE_BUFFER_ID,
                                        CUDA_POINTER_ATTRIBUTE_CONTEXT,
                                        CUDA_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    uint64_t type = 0, is_managed = 0, can_export = 0; /* room for a value of any width */
    struct allocation found = {0};
    void *values[] = {&type,        &is_managed, &can_export,    &found.start,
                      &found.bytes, &found.id,   &found.context, &found.device};
    if (cuda.PointerGetAttributes(ARRAY_LENGTH(attributes), attributes, values, (uintptr_t)address))
        return false;
    found.can_export = can_export;
    *allocation = found;
    return type == CUDA_MEMORYTYPE_DEVICE || is_managed;
}

static THREAD_LOCAL int depth;
static THREAD_LOCAL CUstreamCaptureMode programs_mode;

/* While any thread captures a graph, a call that waits or allocates spoils the graph, unless its
 * own thread is in the relaxed mode. None of Tutti's work belongs in a graph. */
void gpu_enter(const struct gpu *gpu) {
    CUDA(CtxPushCurrent, gpu->context);
    if (depth++) return;
    programs_mode = CUDA_STREAM_CAPTURE_MODE_RELAXED;
    CUDA(ThreadExchangeStreamCaptureMode, &programs_mode);
}

void gpu_leave(void) {
    if (--depth == 0) CUDA(ThreadExchangeStreamCaptureMode, &programs_mode);
    CUDA(CtxPopCurrent, &(CUcontext){NULL});
}

/* cudaMemcpy and cudaMemset may return before they have written, and programs pass the memory to
 * MPI at once. The flag makes them wait from now on, so only the earlier ones need be waited for.
 * Waiting each time would also wait for the kernels that a message is meant to overlap. */
static void order_after_memory_calls(void) {
    unsigned flags;
    CUDA(CtxGetFlags, &flags);
    CUDA(CtxSetFlags, flags | CUDA_CTX_SYNC_MEMOPS);
    CUstream default_streams[] = {CU_STREAM_LEGACY, CU_STREAM_PER_THREAD};
    for (size_t i = 0; i < ARRAY_LENGTH(default_streams); i++) {
        CUstreamCaptureStatus status;
        if (!cuda.StreamIsCapturing(default_streams[i], &status) &&
            status == CUDA_STREAM_CAPTURE_STATUS_NONE)
            CUDA(StreamSynchronize, default_streams[i]);
    }
}

static struct gpu *add_gpu(CUcontext context, uint64_t id) {
    struct gpu *gpu = calloc(1, sizeof *gpu + KERNEL_COUNT * sizeof(CUfunction));
    if (!gpu) job_fail(error_no_memory("a CUDA context"));
    *gpu = (struct gpu){gpus, context, id, .kernels = (void *)(gpu + 1)};
    list_init(&gpu->outbox.blocks);
    list_init(&gpu->reserve.blocks);
    gpu_enter(gpu);
    CUDA(StreamCreate, &gpu->stream, CUDA_STREAM_NON_BLOCKING);
    order_after_memory_calls();
    gpu_leave();
    return gpus = gpu;
}

/* After cudaDeviceReset the handle may be the same, but the id is not. */
struct gpu *gpu_of_context(CUcontext context) {
    unsigned long long id;
    CUDA(CtxGetId, context, &id);
    pthread_mutex_lock(&mutex);
    struct gpu *gpu = gpus;
    while (gpu && gpu->id != id) gpu = gpu->next;
    if (!gpu) gpu = add_gpu(context, id);
    pthread_mutex_unlock(&mutex);
    return gpu;
}

/* Keeps one reference to each, so that it is not made anew for every call. */
static CUcontext primary_context(int ordinal) {
    static _Atomic uint64_t retained;
    CUdevice device;
    CUcontext context;
    CUDA(DeviceGet, &device, ordinal);
    CUDA(DevicePrimaryCtxRetain, &context, device);
    uint64_t bit = ordinal < 64 ? (uint64_t)1 << ordinal : 0;
    if (atomic_fetch_or(&retained, bit) & bit) CUDA(DevicePrimaryCtxRelease, device);
    return context;
}

struct gpu *gpu_of(const void *address) {
    struct allocation allocation;
    if (!allocation_find(address, &allocation)) return NULL;
    return gpu_of_context(allocation.context ?: primary_context(allocation.device));
}

struct gpu *gpu_current(void) {
    CUcontext context;
    if (!driver_is_loaded() || driver_check() || cuda.CtxGetCurrent(&context)) return NULL;
    return context ? gpu_of_context(context) : NULL;
}

void gpu_start_copy(struct gpu *gpu, CUstream stream, void *to, const void *from, int64_t bytes) {
    gpu_enter(gpu);
    CUDA(MemcpyAsync, (uintptr_t)to, (uintptr_t)from, (size_t)bytes, stream);
    gpu_leave();
}

void gpu_finish(struct gpu *gpu) {
    gpu_enter(gpu);
    CUDA(StreamSynchronize, gpu->stream);
    gpu_leave();
}

void gpu_copy(void *to, const void *from, int64_t bytes) {
    if (bytes == 0) return;
    struct gpu *gpu = gpu_of(to) ?: gpu_of(from);
    if (!gpu) {
        memcpy(to, from, (size_t)bytes);
        return;
    }
    gpu_start_copy(gpu, gpu->stream, to, from, bytes);
    gpu_finish(gpu);
}
