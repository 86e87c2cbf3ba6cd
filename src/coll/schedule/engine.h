/* Runs schedules. Nothing polls: a step that ends starts those that waited for it. */
#pragma once

#include "coll/node/team.h"
#include "coll/schedule/binding.h"
#include "core/request.h"

/* A schedule bound to a call. It can be started any number of times, one after another. */
struct execution {
    /* The owner fills these in, and keeps what they point to. */
    const struct coll_call *call;
    struct comm *comm;
    uint64_t context;
    struct signature signature;
    struct team *const *teams; /* by tier */
    process_t *culprit;        /* for the team steps */
    struct offload_team *offload;
    int tag; /* orders the steps that go to `offload` */
    /* Runs when the three fields below may have changed. Once no steps are left, it may destroy or
     * restart the execution. */
    void (*report)(struct execution *execution);

    int steps_left, error;
    process_t awaited;

    struct gpu *gpu; /* the owner sets this too: where the working space is, or NULL for the host */

    struct schedule *schedule;
    struct binding buffers[BUFFER_COUNT];
    struct step_state *states;
    struct list ready, in_flight, ended;
    struct task task;
};

/* Each call has a context of its own, on the communicator's lane, as good as random. That leaves
 * its messages' tags free to say which collective they are for. */
static inline uint64_t execution_context(const struct comm *comm, enum comm_channel channel,
                                         int tag) {
    return comm->context + channel + (uint64_t)tag * GOLDEN_RATIO * LANE_COUNT * CHANNEL_COUNT;
}

/* `send` and `receive` say how the call's sides are cut into blocks. Takes over the reference to
 * the schedule. Destroy the execution even if this fails. */
int execution_init(struct execution *execution, struct schedule *schedule,
                   const struct pieces *send, const struct pieces *receive);
void execution_destroy(struct execution *execution);

/* Never waits. After an error the remaining steps still run, so that no peer is left waiting. */
void execution_start(struct execution *execution);

/* For a send or receive. These use only the execution's communicator, context and signature. */
struct envelope execution_envelope(const struct execution *execution, const struct step *step);
int execution_check_message(const struct execution *execution, const struct step *step,
                            const struct request *message);
