#include "mpiexec/events.h"

#include "base/clock.h"
#include "mpiexec/fail.h"

#include <string.h>
#include <unistd.h>

static struct watch {
    void (*handle)(void *);
    void *subject;
    int64_t since; /* a descriptor's number may be reused within one batch of events */
} * watches;

static int watch_count, events;
static int64_t batch;

void events_open(void) { events = must(epoll_create1(EPOLL_CLOEXEC), "watch the job"); }

static bool is_watched(int descriptor) {
    return descriptor >= 0 && descriptor < watch_count && watches[descriptor].handle;
}

void events_watch(int descriptor, uint32_t wanted, void (*handle)(void *), void *subject) {
    if (is_watched(descriptor)) return;
    if (descriptor >= watch_count) {
        int count = 2 * descriptor + 1;
        watches = must_exist(reallocarray(watches, (size_t)count, sizeof *watches));
        memset(watches + watch_count, 0, (size_t)(count - watch_count) * sizeof *watches);
        watch_count = count;
    }
    watches[descriptor] = (struct watch){handle, subject, batch};
    struct epoll_event event = {wanted, {.fd = descriptor}};
    must(epoll_ctl(events, EPOLL_CTL_ADD, descriptor, &event), "watch a descriptor");
}

void events_forget(int descriptor) {
    if (!is_watched(descriptor)) return;
    epoll_ctl(events, EPOLL_CTL_DEL, descriptor, NULL);
    watches[descriptor].handle = NULL;
}

void events_close(int *descriptor) {
    if (*descriptor < 0) return;
    events_forget(*descriptor);
    close(*descriptor);
    *descriptor = -1;
}

void events_handle(int64_t deadline) {
    struct epoll_event ready[64];
    int64_t wait = max64(0, deadline - clock_nanoseconds());
    int milliseconds = (int)min64(wait / MILLISECOND + 1, INT32_MAX);
    int count = epoll_wait(events, ready, ARRAY_LENGTH(ready), milliseconds);
    batch++;
    for (int i = 0; i < count; i++) {
        struct watch watch = watches[ready[i].data.fd];
        if (watch.handle && watch.since < batch) watch.handle(watch.subject);
    }
}
