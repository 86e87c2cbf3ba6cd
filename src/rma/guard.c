#include "rma/guard.h"

#include "base/lock.h"
#include "job/process/process.h"

static bool is_free_or_orphaned(int32_t holder) {
    return !holder || process_shown(holder - 1)->stage == STAGE_GONE;
}

void guard_wait(struct guard *guard) {
    int attempt = 0;
    for (; attempt < LOCK_POLITE_TRIES; lock_back_off(attempt++))
        if (guard_try(guard)) return;
    guard->wanted++;
    for (attempt = 0;; attempt += attempt < LOCK_POLITE_TRIES) {
        int32_t holder = atomic_load_explicit(&guard->holder, memory_order_relaxed);
        if (is_free_or_orphaned(holder) && guard_take_from(guard, holder)) break;
        lock_back_off(attempt);
    }
    guard->wanted--;
}
