#include "job/doorbell.h"

#include "base/clock.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

bool doorbell_disarm(struct node_rank *rank) {
    for (uint32_t value = rank->doorbell; value & DOORBELL_ARMED;)
        if (atomic_compare_exchange_weak(&rank->doorbell, &value, (value | DOORBELL_FLAGS) + 1))
            return true;
    return false;
}

void doorbell_wake(struct node_rank *rank) {
    if (doorbell_disarm(rank))
        syscall(SYS_futex, &rank->doorbell, FUTEX_WAKE, INT32_MAX, NULL, NULL, 0);
}

void doorbell_wait(struct node_rank *self, uint32_t value, int64_t nanoseconds) {
    struct timespec limit = {.tv_sec = nanoseconds / SECOND, .tv_nsec = nanoseconds % SECOND};
    syscall(SYS_futex, &self->doorbell, FUTEX_WAIT, value, &limit, NULL, 0);
}
