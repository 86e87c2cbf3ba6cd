/* Locks, which cost nothing until a second thread can reach the library.
 *
 * A lane's lock guards its queues, requests and collectives. The table lock guards all else that
 * threads share, such as handles and attribute lists. It is taken last, held briefly, and never
 * held while waiting, calling the program, or releasing a communicator, window or request, whose
 * end may lock a lane. Reference counts are atomic. */
#pragma once

#include "base/basics.h"

#include <stdatomic.h>

/* The initial-exec model makes a thread's variable one load; there are only a few bytes of them. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* MPI_THREAD_MULTIPLE is provided, or a progress thread runs. */
extern bool threads_allowed;

void threads_allow(bool allowed);

/* Before glibc 2.32 nothing tells, and every process counts as threaded. */
extern char __libc_single_threaded
    __attribute__((weak)); /* NOLINT(*-reserved-identifier,cert-dcl*) */

static inline bool threads_may_exist(void) {
    return !&__libc_single_threaded || !__libc_single_threaded;
}

static inline bool threads_active(void) { return unlikely(threads_allowed) && threads_may_exist(); }

struct lock {
    _Atomic bool held;
    _Atomic int32_t wanted; /* threads with work to do, to whom mere pollers give way */
};

void lock_wait(struct lock *lock);

/* The pause after a failed attempt, counted from 0. So many are made before pressing for a lock. */
enum { LOCK_POLITE_TRIES = 256 };
void lock_back_off(int attempt);

static inline void lock_acquire(struct lock *lock) {
    if (unlikely(atomic_exchange_explicit(&lock->held, true, memory_order_acquire)))
        lock_wait(lock);
}

static inline bool lock_is_wanted(const struct lock *lock) {
    return atomic_load_explicit(&lock->wanted, memory_order_relaxed);
}

/* Fails if the lock is held or wanted. */
static inline bool lock_try(struct lock *lock) {
    return !atomic_load_explicit(&lock->held, memory_order_relaxed) && !lock_is_wanted(lock) &&
           !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
}

/* For a thread that waits in a loop, and would otherwise take the lock back before others can. */
void lock_acquire_after_others(struct lock *lock);

static inline void lock_release(struct lock *lock) {
    atomic_store_explicit(&lock->held, false, memory_order_release);
}

/* These may nest. They lock at every thread level, because any thread may make the calls that are
 * allowed at any time, such as those on info objects. */
void tables_lock(void);
void tables_unlock(void);
