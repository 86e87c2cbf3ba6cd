/* A lock that serves shared and exclusive holders in the order in which they asked. Each counter
 * has exclusive holders in its low half and shared ones in its high half. Starts zeroed.
 *
 * MPI_Win_lock_all takes other hosts' locks in any order. If two of those each waited behind an
 * exclusive request that waits for the other, none could go on. So they may overtake. */
#pragma once

#include "base/basics.h"

#include <stdatomic.h>

struct ticket_lock {
    _Atomic uint64_t asked, released;
    _Atomic int32_t overtakers; /* that hold it; -1 while an exclusive holder keeps them out */
};

struct ticket {
    uint64_t earlier; /* `asked`, before this holder asked */
    bool is_exclusive;
};

static inline uint64_t ticket_weight(bool is_exclusive) {
    return is_exclusive ? 1 : (uint64_t)1 << 32;
}

static inline struct ticket ticket_draw(struct ticket_lock *lock, bool is_exclusive) {
    return (struct ticket){atomic_fetch_add(&lock->asked, ticket_weight(is_exclusive)),
                           is_exclusive};
}

/* An exclusive holder waits for all earlier ones, a shared one for the earlier exclusive ones. */
static inline bool ticket_is_up(const struct ticket_lock *lock, struct ticket ticket) {
    uint64_t released = lock->released;
    return ticket.is_exclusive ? released == ticket.earlier
                               : (uint32_t)released == (uint32_t)ticket.earlier;
}

/* Returns whether others hold the lock or wait for it. */
static inline bool ticket_release(struct ticket_lock *lock, bool is_exclusive) {
    uint64_t weight = ticket_weight(is_exclusive);
    uint64_t released = atomic_fetch_add(&lock->released, weight) + weight;
    return released != lock->asked;
}

/* Where there may be overtakers, an exclusive holder calls these within its turn. */
static inline bool ticket_bar_overtakers(struct ticket_lock *lock) {
    return atomic_compare_exchange_strong(&lock->overtakers, &(int32_t){0}, -1);
}

static inline void ticket_allow_overtakers(struct ticket_lock *lock) { lock->overtakers = 0; }

static inline bool ticket_is_wanted_exclusively(const struct ticket_lock *lock) {
    return (uint32_t)lock->released != (uint32_t)lock->asked;
}

/* Takes the lock shared, unless it is held exclusively. */
static inline bool ticket_overtake(struct ticket_lock *lock) {
    int32_t count = lock->overtakers;
    while (count >= 0 && !atomic_compare_exchange_weak(&lock->overtakers, &count, count + 1))
        continue;
    return count >= 0;
}

/* Returns whether that may let another in. */
static inline bool ticket_end_overtaking(struct ticket_lock *lock) {
    return --lock->overtakers == 0 && ticket_is_wanted_exclusively(lock);
}
