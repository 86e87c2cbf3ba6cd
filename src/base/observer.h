/* What the lower layers tell the profile (tool/profile/profile.h). */
#pragma once

#include "base/basics.h"

struct choice;
struct coll_call;
struct comm;
struct waiter;

/* An awaited process may be unknown. */
struct observer {
    void (*on_wait_begun)(void);
    /* Ever since either of these two was called. */
    void (*on_waited)(const struct waiter *waiter, int64_t awaited_process);
    void (*on_failed_test)(int64_t awaited_process);
    void (*on_started_send)(int64_t to_process, int64_t bytes); /* of a persistent request */
    void (*on_collective)(const struct coll_call *call, const struct comm *comm);
    /* `choice` is NULL if one team runs the call. */
    void (*on_algorithm)(const struct coll_call *call, const struct comm *comm,
                         const struct choice *choice);
    void (*on_collective_send)(int64_t to_process, int64_t bytes);
};

extern const struct observer *observer; /* NULL unless the job is profiled */

#define OBSERVE(hook, ...) (unlikely(observer) ? observer->hook(__VA_ARGS__) : (void)0)
