/* A lock that serves shared and exclusive holders in the order in which they asked. Each counter
 * has exclusive holders in its low half and shared ones in its high half. Starts zeroed. */
#pragma once

#include "base/basics.h"

#include <stdatomic.h>

struct ticket_lock {
    _Atomic uint64_t asked, released;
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
