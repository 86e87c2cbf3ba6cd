#include "comm/stream/queue.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "core/failure.h"
#include "core/liveness/liveness.h"
#include "core/progress.h"
#include "device/kernels.h"
#include "device/stall.h"

#include <sched.h>
#include <stdlib.h>

/* A GPU cannot ring a doorbell, so a thread that waits for one polls: at first at once, and then
 * after naps that are a small part of the wait so far. */
enum { YIELDING_TIME = 2 * MILLISECOND, NAPS_PER_WAIT = 32, LONGEST_NAP = MILLISECOND };
enum { CHECKING_INTERVAL = 500 * MILLISECOND };

struct counters {
    _Alignas(LINE_PAIR) _Atomic uint32_t reached; /* the stream writes this */
    _Alignas(LINE_PAIR) _Atomic uint32_t done;
};

static _Atomic int64_t steps_left; /* in all queues */

static struct counters *counters_of(const struct stream_queue *queue) {
    return (struct counters *)queue->counters->start;
}

static void rest(int64_t waiting_since) {
    int64_t waited = clock_nanoseconds() - waiting_since;
    if (waited < YIELDING_TIME)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = min64(waited / NAPS_PER_WAIT, LONGEST_NAP)}, NULL);
}

/* This passes by a lane that is locked, where an ordinary wait would queue for it. Its holder may
 * be in a copy that the driver has put behind the stream, which waits for this thread. */
static void progress_or_rest(int64_t *idle_since) {
    if (progress())
        *idle_since = clock_nanoseconds();
    else
        rest(*idle_since);
}

/* Once a kernel has failed, no stream of its context goes on, and all report the error. */
static void require_health(const struct gpu *gpu) {
    gpu_enter(gpu);
    CUresult result = cuda.StreamQuery(gpu->stream);
    gpu_leave();
    if (!result || result == CUDA_ERROR_NOT_READY) return;
    int error = driver_error(result, "cuStreamQuery");
    error_add_context(error, "a stream will never reach the calls that are enqueued on it");
    job_fail(error);
}

/* What earlier steps have started must go on meanwhile. */
static void await_stream(const struct stream_queue *queue, uint32_t number) {
    int64_t since = clock_nanoseconds(), checked = since;
    while ((int32_t)(counters_of(queue)->reached - number) < 0) {
        progress_or_rest(&since);
        if (clock_nanoseconds() - checked < CHECKING_INTERVAL) continue;
        require_health(queue->gpu);
        checked = clock_nanoseconds();
    }
}

/* If a rank has gone, the ordinary wait knows what to make of that. */
int queue_finish_request(struct request *request, MPI_Status *status) {
    int64_t since = clock_nanoseconds();
    for (struct request_glance now; (now = request_glance(request)).state != REQUEST_COMPLETE;) {
        if (failure_has_struck() || peer_exit_find(now.peer, false) != NO_PEER_EXIT) break;
        wait_after_failed_test(now.peer);
        progress_or_rest(&since);
    }
    return request_finish(request, status);
}

/* NULL once the queue is closed. */
static struct stream_step *next_step(struct stream_queue *queue) {
    pthread_mutex_lock(&queue->mutex);
    while (list_is_empty(&queue->steps) && !queue->is_closed)
        pthread_cond_wait(&queue->has_news, &queue->mutex);
    struct list *first = list_is_empty(&queue->steps) ? NULL : queue->steps.next;
    if (first) list_remove(first);
    pthread_mutex_unlock(&queue->mutex);
    return first ? CONTAINER_OF(first, struct stream_step, link) : NULL;
}

static void destroy(struct stream_queue *queue) {
    for (struct gpu_block *block = queue->staging, *next; block; block = next) {
        next = block->next;
        block_give_back(block);
    }
    block_give_back(queue->counters);
    block_give_back(queue->relay);
    free(queue);
}

static void *serve(void *argument) {
    struct stream_queue *queue = argument;
    for (struct stream_step *step; (step = next_step(queue));) {
        uint32_t number = step->number;
        enum step_wait wait = step->wait;
        await_stream(queue, number);
        step->run(step);
        counters_of(queue)->done = number;
        outside_wake_sources--;
        if (wait == STREAM_WAITS) stalls_allow();
        steps_left--;
    }
    destroy(queue);
    return NULL;
}

static int start_thread(struct stream_queue *queue) {
    pthread_t thread;
    if (!threads_allowed) threads_allow(true);
    int error = thread_start(&thread, "tutti-stream", serve, queue);
    if (!error) pthread_detach(thread);
    return error;
}

int queue_open(CUstream stream, struct stream_queue **queue) {
    if (!driver_is_loaded())
        return error_new(MPI_ERR_OTHER, "the program has not loaded the CUDA driver, or TUTTI_CUDA "
                                        "is off");
    CUcontext context;
    int error = driver_check() ?: CUDA_TRY(StreamGetCtx, stream, &context);
    if (error) return error;
    struct stream_queue *made = malloc(sizeof *made);
    if (!made) return error_no_memory("a stream");
    *made =
        (struct stream_queue){gpu_of_context(context), stream, .mutex = PTHREAD_MUTEX_INITIALIZER,
                              .has_news = PTHREAD_COND_INITIALIZER};
    list_init(&made->steps);
    kernel_load(made->gpu, KERNEL_MOVE); /* later, these two could stall */
    blocks_set_aside(made->gpu);
    made->counters = block_take_needed(made->gpu, sizeof(struct counters));
    made->relay = block_take_needed(made->gpu, RELAY_BYTES);
    if (made->counters) *counters_of(made) = (struct counters){0};
    error = made->counters && made->relay ? start_thread(made) : error_no_memory("a stream");
    if (error)
        destroy(made);
    else
        *queue = made;
    return error;
}

void queue_close(struct stream_queue *queue) {
    pthread_mutex_lock(&queue->mutex);
    queue->is_closed = true;
    pthread_cond_signal(&queue->has_news);
    pthread_mutex_unlock(&queue->mutex);
}

int queue_check(const struct stream_queue *queue) {
    CUstreamCaptureStatus status;
    gpu_enter(queue->gpu);
    int error = CUDA_TRY(StreamIsCapturing, queue->stream, &status);
    gpu_leave();
    if (error || status == CUDA_STREAM_CAPTURE_STATUS_NONE) return error;
    return error_new(MPI_ERR_UNSUPPORTED_OPERATION, "the stream is being captured into a graph");
}

/* The step comes last, since running it may close the queue. */
void queue_add(struct stream_queue *queue, struct stream_step *step,
               void (*run)(struct stream_step *), enum step_wait wait) {
    struct counters *counters = counters_of(queue);
    *step = (struct stream_step){.number = ++queue->steps_added, .wait = wait, .run = run};
    steps_left++;
    if (wait == STREAM_WAITS) stalls_forbid();
    gpu_enter(queue->gpu);
    CUDA(StreamWriteValue32, queue->stream, (uintptr_t)&counters->reached, step->number,
         CUDA_STREAM_WRITE_VALUE_DEFAULT);
    if (wait == STREAM_WAITS)
        CUDA(StreamWaitValue32, queue->stream, (uintptr_t)&counters->done, step->number,
             CUDA_STREAM_WAIT_VALUE_GEQ);
    gpu_leave();
    outside_wake_sources++; /* a wait for this step is no deadlock */
    pthread_mutex_lock(&queue->mutex);
    list_append(&queue->steps, &step->link);
    pthread_cond_signal(&queue->has_news);
    pthread_mutex_unlock(&queue->mutex);
}

void queues_drain(void) {
    for (int64_t since = clock_nanoseconds(); steps_left;) rest(since);
}
