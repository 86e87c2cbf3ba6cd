#include "coll/halo.h"

#include "base/observer.h"
#include "coll/coll.h"
#include "coll/state.h"
#include "coll/unmatched.h"
#include "core/errhandler.h"
#include "core/failure.h"
#include "core/progress.h"
#include "core/topology.h"
#include "p2p/p2p.h"

enum { MOST_NEIGHBORS = 64 };

bool halo_suits(const struct comm *comm) {
    const struct topology *topology = comm_topology(comm);
    return topology->source_count <= MOST_NEIGHBORS &&
           topology->destination_count <= MOST_NEIGHBORS && !job.survives_deaths &&
           !comm_spans_jobs(comm);
}

/* Those that the call has had messages with. Most appear once, which the filter tells quickly. */
struct partners {
    uint64_t filter;
    int count, ranks[MOST_NEIGHBORS];
};

static ALWAYS_INLINE struct step next_step(struct partners *partners, enum step_kind kind, int peer,
                                           int64_t bytes) {
    struct step step = {kind, .output.bytes = bytes, .peer = peer};
    uint64_t bit = (uint64_t)1 << peer % 64;
    for (int i = 0; partners->filter & bit && i < partners->count; i++)
        step.ordinal += partners->ranks[i] == peer;
    partners->filter |= bit;
    partners->ranks[partners->count++] = peer;
    return step;
}

static void describe(const void *subject, struct wait_description *description) {
    const struct execution *execution = subject;
    unmatched_describe(execution, description);
    signature_describe(execution->signature, description);
    description_add_comm(description, execution->comm);
}

static int finish(const struct execution *execution, const struct step *step,
                  struct request *message) {
    struct waiter waiter = {.describe = describe, .subject = execution};
    while (!request_is_complete(message)) progress_or_pause(&waiter, message->peer);
    waiter_reset(&waiter);
    int error = execution_check_message(execution, step, message);
    request_free(message);
    return error;
}

static int receive(const struct execution *execution, const struct step *step,
                   const struct buffer *block) {
    struct envelope envelope = execution_envelope(execution, step), exact = envelope;
    process_t from = group_process(execution->comm->group, step->peer);
    exact.tag = execution->signature.name;
    if (p2p_receive_at_once(block, from, exact, execution->comm)) return MPI_SUCCESS;
    struct request *message;
    return p2p_post_receive(block, from, envelope, execution->comm, &message)
               ?: finish(execution, step, message);
}

/* All sends start first, so the receives can wait in turn. After an error the rest still run, so
 * that no peer is left waiting. */
int halo_run(const struct plan *plan, struct comm *comm, const struct coll_call *call,
             int64_t bytes) {
    (void)plan;
    if (unlikely(observer || failure_has_struck() || bytes > CHUNK_BYTES))
        return coll_run_as_request(comm, call);
    const struct topology *topology = comm_topology(comm);
    struct execution execution;
    execution.comm = comm;
    execution.context = execution_context(comm, CHANNEL_COLLECTIVE,
                                          coll_state_next_tag(coll_state_of(comm), false));
    execution.signature = (struct signature){signature_name(call, 0), SIGNATURE_NO_SIZE};
    struct request *sends[MOST_NEIGHBORS];
    struct partners partners;
    int error = MPI_SUCCESS, pending = 0;
    partners.filter = partners.count = 0;
    for (int i = 0; i < topology->destination_count; i++) {
        struct buffer block = blocks_at(&call->send, coll_traits[call->kind].scatters ? i : 0);
        if (topology->destinations[i] == MPI_PROC_NULL || !buffer_bytes(&block)) continue;
        struct step step = next_step(&partners, STEP_SEND, topology->destinations[i], 0);
        int failure =
            p2p_send_or_post(&block, group_process(comm->group, step.peer),
                             execution_envelope(&execution, &step), comm, &sends[pending]);
        pending += !failure && sends[pending];
        error = error ?: failure;
    }
    partners.filter = partners.count = 0;
    for (int i = 0; i < topology->source_count; i++) {
        int index = neighbor_receive_order(topology, i);
        struct buffer block = blocks_at(&call->receive, index);
        if (topology->sources[index] == MPI_PROC_NULL || !buffer_bytes(&block)) continue;
        struct step step =
            next_step(&partners, STEP_RECEIVE, topology->sources[index], buffer_bytes(&block));
        int failure = receive(&execution, &step, &block);
        if (unlikely(failure) && !error && !error_is_failure(failure))
            error_raise_if_fatal(comm, failure);
        error = error ?: failure;
    }
    while (pending--) {
        int failure = finish(&execution, &(struct step){.kind = STEP_SEND}, sends[pending]);
        error = error ?: failure;
    }
    return error || failure_has_struck() ? error : unmatched_check_after(&execution);
}
