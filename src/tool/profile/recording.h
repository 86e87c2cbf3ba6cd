/* What the parts of the profile share. */
#pragma once

#include "job/job.h"
#include "tool/profile/profile.h"
#include "tool/profile/record.h"

extern struct profile_record *profile_record;
extern THREAD_LOCAL struct profile_call profile_current;

/* Counts from 1, which is the main thread. 0 until the thread's first call. */
extern THREAD_LOCAL int profile_thread;

static inline int64_t count_get(const profile_count *count) {
    return atomic_load_explicit(count, memory_order_relaxed);
}

static inline void count_set(profile_count *count, int64_t value) {
    atomic_store_explicit(count, value, memory_order_relaxed);
}

/* Returns the old value. */
static inline int64_t count_add(profile_count *count, int64_t amount) {
    if (threads_active()) return atomic_fetch_add_explicit(count, amount, memory_order_relaxed);
    int64_t old = count_get(count);
    count_set(count, old + amount);
    return old;
}

static inline void count_extend(profile_count *extreme, int64_t value,
                                int64_t pick(int64_t, int64_t)) {
    for (int64_t seen = count_get(extreme); pick(seen, value) != seen;)
        if (atomic_compare_exchange_weak(extreme, &seen, value)) return;
}

/* Returns what the second needs. */
static inline bool profile_lock(void) {
    bool is_shared = threads_active();
    if (is_shared) tables_lock();
    return is_shared;
}

static inline void profile_unlock(bool is_locked) {
    if (is_locked) tables_unlock();
}

static inline struct profile_peer *profile_peer(process_t process) {
    return &profile_record->peers[process >= 0 && process < job.size ? process : job.size];
}

static inline int profile_site_number(const struct profile_site *site) {
    return site ? (int)(site - profile_record->sites) + 1 : 0;
}

static inline void profile_note_size(int64_t bytes) {
    profile_current.stretch.largest = max64(profile_current.stretch.largest, bytes);
}

/* The current call has completed a request of this origin, or has tested one in vain. */
void profile_charge_to(int origin);
