#include "base/lock.h"

#include "base/cpu.h"

#include <sched.h>

enum { SPINS_BEFORE_YIELDING = LOCK_POLITE_TRIES / 2 };

bool threads_allowed;

void lock_back_off(int attempt) {
    if (attempt < SPINS_BEFORE_YIELDING)
        cpu_relax();
    else
        sched_yield();
}

void lock_wait(struct lock *lock) {
    lock->wanted++;
    for (int attempt = 0; atomic_load_explicit(&lock->held, memory_order_relaxed) ||
                          atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
         attempt += attempt < SPINS_BEFORE_YIELDING)
        lock_back_off(attempt);
    lock->wanted--;
}

void lock_acquire_after_others(struct lock *lock) {
    for (int attempt = 0; attempt < LOCK_POLITE_TRIES; attempt++) {
        if (lock_try(lock)) return;
        lock_back_off(attempt);
    }
    lock_wait(lock);
}

static _Alignas(LINE_PAIR) struct lock tables;
static THREAD_LOCAL int tables_depth;

void tables_lock(void) {
    if (threads_may_exist() && tables_depth++ == 0) lock_acquire(&tables);
}

void tables_unlock(void) {
    if (tables_depth && --tables_depth == 0) lock_release(&tables);
}

/* Calls that are allowed at any time may be releasing objects now, under the table lock. */
void threads_allow(bool allowed) {
    tables_lock();
    threads_allowed = allowed;
    tables_unlock();
}
