/* Contexts, streams and modules. */
#include "double.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum { MOST_ARGUMENTS = 16, DEEPEST_STACK = 8 };

struct work {
    struct work *next;
    enum { COPY, KERNEL, WRITE_VALUE, WAIT_VALUE } kind;
    CUdeviceptr to, from;
    size_t bytes;
    uint32_t value;
    char *snapshot; /* of a pageable source */
    CUfunction function;
    unsigned blocks, threads;
    uint64_t arguments[MOST_ARGUMENTS];
};

struct CUstream_st {
    struct CUstream_st *next;
    CUcontext context;
    unsigned long long context_id;
    struct work *first, *last;
    int signals; /* writes and waits, which the host may notice without synchronizing */
    bool is_captured;
};

struct CUfunc_st {
    struct CUfunc_st *next;
    struct program *program;
    unsigned long long context_id;
    char name[32];
    int parameter_count;
};

bool is_initialized;
_Atomic bool double_has_one_queue;
static _Atomic bool has_failed;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct CUctx_st primaries[DEVICES] = {{.device = 0, .id = 1}, {.device = 1, .id = 2}};
static _Thread_local CUcontext stack[DEEPEST_STACK];
static _Thread_local int depth;
static CUstream streams;
static CUfunction functions;

int lock(void) { return pthread_mutex_lock(&mutex); }
void unlock(int *unused) { (void)unused, pthread_mutex_unlock(&mutex); }

bool is_mode(const char *name) { return strcmp(getenv("TEST_CUDA") ?: "", name) == 0; }

/* As after a fault in a kernel, no more work is done. */
void double_fail(void) { has_failed = true; }

CUresult cuInit(unsigned flags) { return is_initialized = true, flags; }

CUresult cuGetErrorName(CUresult result, const char **name) {
    *name = result == ERROR_CONTEXT           ? "CUDA_ERROR_INVALID_CONTEXT"
            : result == ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS"
                                              : NULL;
    return *name ? 0 : ERROR_VALUE;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = 100 + ordinal; /* a handle need not be its ordinal */
    return ordinal >= 0 && ordinal < DEVICES ? 0 : ERROR_VALUE;
}

static CUcontext primary_of(CUdevice device) {
    RULE(device >= 100 && device < 100 + DEVICES, "a CUdevice comes from cuDeviceGet");
    return &primaries[device - 100];
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    LOCKED;
    (*context = primary_of(device))->references++;
    return 0;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
    LOCKED;
    RULE(--primary_of(device)->references > 0, "the last release destroys the program's context");
    return 0;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
    LOCKED;
    finish_all_streams();
    forget_memory_of(primary_of(device));
    primary_of(device)->id += DEVICES;
    primary_of(device)->flags = 0;
    primary_of(device)->legacy_stream = NULL;
    return 0;
}

CUcontext current_context(void) {
    RULE(depth > 0, "the call needs a current context");
    return stack[depth - 1];
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    *context = depth ? current_context() : NULL;
    return is_initialized ? 0 : ERROR_NOT_INITIALIZED;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id) {
    *id = (context ?: current_context())->id;
    return 0;
}

CUresult cuCtxGetFlags(unsigned *flags) { return *flags = current_context()->flags, 0; }
CUresult cuCtxSetFlags(unsigned flags) { return current_context()->flags = flags, 0; }

CUresult cuCtxPushCurrent_v2(CUcontext context) {
    RULE(context && depth < DEEPEST_STACK, "each pushed context is valid, and is popped");
    stack[depth++] = context;
    return 0;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
    *context = current_context();
    depth--;
    return 0;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    LOCKED;
    RULE(flags == CUDA_STREAM_NON_BLOCKING, "other streams wait for the default stream");
    *stream = allocate(1, sizeof **stream);
    **stream =
        (struct CUstream_st){streams, current_context(), .context_id = current_context()->id};
    streams = *stream;
    return 0;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
    *context = stream ? stream->context : depth ? current_context() : NULL;
    if (!*context) return ERROR_CONTEXT;
    if (stream || (*context)->legacy_stream) return 0;
    return cuStreamCreate(&(*context)->legacy_stream, CUDA_STREAM_NON_BLOCKING);
}

static CUstream resolve(CUstream stream) {
    if (!stream || stream == CU_STREAM_LEGACY) stream = current_context()->legacy_stream;
    RULE(stream, "the default stream is the program's");
    RULE(stream->context_id == current_context()->id, "a stream is used in its own context");
    return stream;
}

/* No test uses a thread's own default stream. */
static bool is_unused(CUstream stream) {
    return stream == CU_STREAM_PER_THREAD ||
           (stream == CU_STREAM_LEGACY && !current_context()->legacy_stream);
}

static _Thread_local CUstreamCaptureMode capture_mode;

void check_capture(void) {
    for (CUstream stream = streams; stream; stream = stream->next)
        RULE(!stream->is_captured || capture_mode == CUDA_STREAM_CAPTURE_MODE_RELAXED,
             "no thread waits or allocates during a capture");
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    CUstreamCaptureMode before = capture_mode;
    return capture_mode = *mode, *mode = before, 0;
}

CUresult cuStreamQuery(CUstream stream) {
    LOCKED;
    RULE(capture_mode == CUDA_STREAM_CAPTURE_MODE_RELAXED, "another thread may be capturing");
    return has_failed ? ERROR_ILLEGAL_ADDRESS : resolve(stream)->first ? CUDA_ERROR_NOT_READY : 0;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, unsigned mode) {
    LOCKED;
    return (void)mode, stream->is_captured = true, 0;
}

CUresult cuStreamEndCapture(CUstream stream, void **graph) {
    LOCKED;
    return *graph = NULL, stream->is_captured = false, 0;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    LOCKED;
    return *status = !is_unused(stream) && resolve(stream)->is_captured, 0;
}

static _Atomic uint32_t *word_at(CUstream stream, CUdeviceptr address) {
    return (_Atomic uint32_t *)storage_for_kernel(stream->context_id, address, sizeof(uint32_t));
}

/* False if the stream must wait. */
static bool perform(CUstream stream, const struct work *work) {
    switch (work->kind) {
    case COPY: {
        char *from = work->snapshot ?: storage_for_copy(work->from, work->bytes);
        RULE(from, "memory outlasts the work that uses it");
        memcpy(storage_for_copy(work->to, work->bytes) ?: (char *)work->to, from, work->bytes);
        return true;
    }
    case KERNEL:
        ptx_run(work->function->program, stream->context_id, work->blocks, work->threads,
                work->arguments);
        return true;
    case WRITE_VALUE: *word_at(stream, work->to) = work->value; return true;
    default: return (int32_t)(*word_at(stream, work->from) - work->value) >= 0;
    }
}

static bool advance(CUstream stream) {
    struct work *work = stream->first;
    if (!work || has_failed || !perform(stream, work)) return false;
    stream->first = work->next;
    stream->signals -= work->kind >= WRITE_VALUE;
    free(work->snapshot);
    free(work);
    return true;
}

static void pause_unlocked(void) {
    unlock(NULL);
    usleep(100);
    lock();
}

static void finish(CUstream stream) {
    while (stream->first)
        if (!advance(stream)) pause_unlocked();
}

void finish_all_streams(void) {
    for (CUstream stream = streams; stream; stream = stream->next) finish(stream);
}

static void *deliver_signals(void *unused) {
    for (lock();; pause_unlocked())
        for (CUstream stream = streams; stream; stream = stream->next)
            while (stream->signals && advance(stream)) continue;
    return unused;
}

static CUresult append(CUstream stream, struct work wanted) {
    static pthread_t thread;
    stream = resolve(stream);
    struct work *work = allocate(1, sizeof *work);
    *work = wanted;
    *(stream->first ? &stream->last->next : &stream->first) = work;
    stream->last = work;
    stream->signals += work->kind >= WRITE_VALUE;
    if (stream->signals && !thread) EXPECT(!pthread_create(&thread, NULL, deliver_signals, NULL));
    return 0;
}

CUresult cuStreamSynchronize(CUstream stream) {
    LOCKED;
    check_capture();
    if (is_unused(stream)) return 0;
    if (double_has_one_queue) finish_all_streams();
    finish(resolve(stream));
    return 0;
}

CUresult cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr to, uint32_t value, unsigned flags) {
    LOCKED;
    RULE(flags == CUDA_STREAM_WRITE_VALUE_DEFAULT, "only the default write has a fence");
    return append(stream, (struct work){.kind = WRITE_VALUE, .to = to, .value = value});
}

CUresult cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr from, uint32_t value, unsigned flags) {
    LOCKED;
    EXPECT_EQUAL(flags, CUDA_STREAM_WAIT_VALUE_GEQ);
    return append(stream, (struct work){.kind = WAIT_VALUE, .from = from, .value = value});
}

/* The manual promises nothing of when a copy with pageable memory ends, but its source is read at
 * once. */
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    LOCKED;
    RULE(to + bytes <= from || from + bytes <= to, "the two sides of a copy do not overlap");
    struct work work = {.kind = COPY, .to = to, .from = from, .bytes = bytes};
    if (!storage_for_copy(from, bytes))
        work.snapshot = memcpy(allocate(bytes, 1), (void *)from, bytes);
    return append(stream, work);
}

/* In spite of its name. */
CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    cuStreamGetCtx(NULL, &(CUcontext){NULL});
    cuMemcpyAsync(to, from, bytes, NULL);
    return current_context()->flags & CUDA_CTX_SYNC_MEMOPS ? cuStreamSynchronize(NULL) : 0;
}

CUresult cuModuleLoadData(CUmodule *module, const void *text) {
    LOCKED;
    finish_all_streams();
    CUfunction function = allocate(1, sizeof *function);
    *function = (struct CUfunc_st){functions, .context_id = current_context()->id};
    function->program = ptx_parse(text, function->name, &function->parameter_count);
    *module = (CUmodule)(functions = function);
    return 0;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    *function = (CUfunction)module;
    return strcmp((*function)->name, name) == 0 ? 0 : ERROR_VALUE;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared,
                        CUstream stream, void **parameters, void **extra) {
    LOCKED;
    RULE(function->context_id == current_context()->id, "a module belongs to one context");
    RULE(blocks && blocks <= INT32_MAX && threads && threads <= 1024, "a grid's limits");
    EXPECT(blocks_y * blocks_z * threads_y * threads_z == 1 && !shared && !extra);
    struct work work = {.kind = KERNEL, .function = function, .blocks = blocks, .threads = threads};
    for (int i = 0; i < function->parameter_count; i++)
        memcpy(&work.arguments[i], parameters[i], sizeof(uint64_t));
    return append(stream, work);
}
