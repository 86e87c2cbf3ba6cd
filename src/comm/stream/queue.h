/* Doing MPI's work in the order of a CUDA stream. A host function in the stream would not do: it
 * may make no CUDA call, and while it waits, those of other streams may not run. So each queue has
 * a thread. The stream writes a step's number to pinned memory when it gets there; the thread then
 * runs the step, and writes the number to another word, for which the stream may wait. */
#pragma once

#include "base/list.h"
#include "core/request.h"
#include "device/blocks.h"

#include <pthread.h>

enum step_wait { STREAM_GOES_ON, STREAM_WAITS };
enum { RELAY_BYTES = MIB };

struct stream_step {
    struct list link;
    uint32_t number;
    enum step_wait wait;
    /* Runs on the queue's thread, and may free the step. It should make no CUDA call: the driver
     * knows nothing of why the stream waits, and may put the call behind that wait. */
    void (*run)(struct stream_step *step);
};

struct stream_queue {
    struct gpu *gpu;
    CUstream stream;
    /* Pinned blocks that the next work in the stream may use, though earlier work may still be
     * using them. These two are the program's thread's. */
    struct gpu_block *staging;
    uint32_t steps_added;

    struct gpu_block *counters, *relay; /* see staging.h for the second */
    pthread_mutex_t mutex;
    pthread_cond_t has_news;
    struct list steps;
    bool is_closed;
};

int queue_open(CUstream stream, struct stream_queue **queue);

/* Any thread may, once no step is left to run. */
void queue_close(struct stream_queue *queue);

/* Fails if the stream is being captured: a graph would replay the copies but not the steps. */
int queue_check(const struct stream_queue *queue);

void queue_add(struct stream_queue *queue, struct stream_step *step,
               void (*run)(struct stream_step *), enum step_wait wait);

/* request_finish, for a step. */
int queue_finish_request(struct request *request, MPI_Status *status);

/* Waits until no queue has a step left. */
void queues_drain(void);
