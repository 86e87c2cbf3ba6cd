#include "job/doorbell.h"

#include "base/clock.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

void doorbell_wake(struct node_rank *rank) {
    if (atomic_exchange(&rank->doorbell, DOORBELL_AWAKE) != DOORBELL_AWAKE)
        syscall(SYS_futex, &rank->doorbell, FUTEX_WAKE, 1, NULL, NULL, 0);
}

void doorbell_wait(struct node_rank *self, enum doorbell_state state, int64_t nanoseconds) {
    struct timespec limit = {.tv_sec = nanoseconds / SECOND, .tv_nsec = nanoseconds % SECOND};
    syscall(SYS_futex, &self->doorbell, FUTEX_WAIT, state, &limit, NULL, 0);
}
