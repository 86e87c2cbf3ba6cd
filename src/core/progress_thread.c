#include "core/progress_thread.h"

#include "base/thread.h"
#include "core/progress.h"

static pthread_t thread;
static _Atomic bool stopping;

/* It is one long wait, so it sleeps when idle as any other does. */
static void *run(void *unused) {
    struct waiter waiter = {0};
    while (!stopping) progress_or_pause(&waiter, job.rank);
    waiter_reset(&waiter);
    return unused;
}

int progress_thread_start(void) { return thread_start(&thread, "tutti-progress", run, NULL); }

void progress_thread_stop(void) {
    stopping = true;
    doorbell_ring(job.self);
    pthread_join(thread, NULL);
    stopping = false;
}
