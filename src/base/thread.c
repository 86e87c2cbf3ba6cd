#include "base/thread.h"

#include "base/error.h"
#include "base/lock.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct errand {
    void *(*run)(void *);
    void *argument;
};

static THREAD_LOCAL bool is_ours;
static _Atomic int our_count;

static void uncount(void *unused __attribute__((unused))) { our_count--; }

static void *run_errand(void *given) {
    struct errand errand = *(struct errand *)given;
    free(given);
    is_ours = true;
    our_count++;
    void *result;
    pthread_cleanup_push(uncount, NULL);
    result = errand.run(errand.argument);
    pthread_cleanup_pop(true);
    return result;
}

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument) {
    struct errand *errand = malloc(sizeof *errand);
    if (!errand) return error_no_memory("a thread");
    *errand = (struct errand){run, argument};
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(thread, NULL, run_errand, errand);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (cause) free(errand);
    if (cause == EAGAIN)
        return error_new(MPI_ERR_NO_MEM, "out of memory or processes (ulimit -u) for the thread %s",
                         name);
    if (cause)
        return error_new(MPI_ERR_OTHER, "cannot start the thread %s: %s", name, strerror(cause));
    pthread_setname_np(*thread, name);
    return MPI_SUCCESS;
}

bool thread_is_library(void) { return is_ours; }

void thread_count_as_ours(int change) { our_count += change; }

/* The folder has two links, and one more for each thread. */
int thread_count_program(void) {
    struct stat tasks;
    return stat("/proc/self/task", &tasks) ? 0 : (int)tasks.st_nlink - 2 - our_count;
}
