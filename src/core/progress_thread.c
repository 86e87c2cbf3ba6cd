#include "core/progress_thread.h"

#include "base/error.h"
#include "core/progress.h"

#include <pthread.h>
#include <signal.h>

static pthread_t thread;
static _Atomic bool stopping;

/* It is one long wait, so it sleeps when idle as any other does. */
static void *run(void *unused) {
    struct waiter waiter = {0};
    while (!stopping) progress_or_pause(&waiter, job.rank);
    waiter_reset(&waiter);
    return unused;
}

int progress_thread_start(void) {
    /* The thread inherits this mask, and so leaves the program's signals to its own threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (cause)
        return error_new(MPI_ERR_OTHER, "cannot start the progress thread: %s", strerror(cause));
    pthread_setname_np(thread, "tutti-progress");
    return MPI_SUCCESS;
}

void progress_thread_stop(void) {
    stopping = true;
    doorbell_ring(lanes->port.self);
    pthread_join(thread, NULL);
}
