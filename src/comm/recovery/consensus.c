#include "comm/recovery/consensus.h"

#include "comm/construct/members.h"
#include "core/failure.h"
#include "core/liveness/failure_notices.h"
#include "core/progress.h"
#include "p2p/p2p.h"

#include <stdlib.h>

/* Without the log no death is survived, so packets do as well. */
void consensus_publish(struct comm *comm, const struct failure_notice *notice) {
    if (!comm_spans_jobs(comm) && job_post_notice(notice)) return;
    for (int position = 0; position < members_count(comm); position++)
        p2p_send_failure_notice(comm->lane, members_at(comm, position), notice);
}

/* Sends the vote, or receives it. A death is no error, and leaves it as it was. */
static int pass_vote(struct comm *comm, struct failure_notice *vote, process_t from, process_t to) {
    struct envelope envelope = {comm->context + CHANNEL_RECOVERY, members_position(comm, from), 0};
    struct buffer data = buffer_of_bytes(vote, sizeof *vote);
    struct request *request;
    int error = from == job.rank ? p2p_post_send(&data, to, envelope, comm, &request)
                                 : p2p_post_receive(&data, from, envelope, comm, &request);
    if (!error) error = request_finish(request, MPI_STATUS_IGNORE);
    return error_is_failure(error) ? MPI_SUCCESS : error;
}

static int collect(struct comm *comm, struct failure_notice outcome, bool picks_context) {
    for (int position = 0; position < members_count(comm); position++) {
        process_t voter = members_at(comm, position);
        struct failure_notice vote = outcome;
        int error = voter == job.rank ? MPI_SUCCESS : pass_vote(comm, &vote, voter, job.rank);
        if (error) return error;
        outcome.value &= vote.value;
        outcome.number = (int32_t)min64(outcome.number, vote.number);
    }
    if (picks_context) outcome.value = comm_pick_context();
    consensus_publish(comm, &outcome);
    return MPI_SUCCESS;
}

/* The collector waits only for the launcher, and so holds off a verdict of deadlock meanwhile. */
static void await(const struct decision *decision, process_t collector) {
    struct waiter waiter = collector == job.rank ? (struct waiter){0} : waiter_for("the decision");
    while (!decision->is_made && !process_is_dead(collector)) progress_or_pause(&waiter, collector);
    waiter_reset(&waiter);
}

static int decide(struct comm *comm, struct failure_notice vote, bool picks_context,
                  const struct decision *decision) {
    int error = MPI_SUCCESS;
    for (int position = 0; !error && !decision->is_made; position++) {
        process_t collector = members_at(comm, position);
        if (collector == job.rank)
            error = collect(comm, vote, picks_context);
        else if (!process_is_dead(collector))
            error = pass_vote(comm, &vote, job.rank, collector);
        if (!error) await(decision, collector);
    }
    return error;
}

int consensus_reach(struct comm *comm, uint64_t vote, bool picks_context,
                    struct consensus *result) {
    lane_lock(comm->lane);
    struct failure_notice own = {comm->context, vote, NOTICE_DECISION, comm->health.acknowledged};
    lane_unlock_unchanged(comm->lane);
    struct decision decision;
    notices_expect(&decision, comm->context);
    int error = decide(comm, own, picks_context, &decision);
    notices_stop_expecting(&decision);
    if (error) return error;
    if (comm_spans_jobs(comm) && failure_count_members(comm, notice_reader.deaths))
        job_abort(EXIT_FAILURE, "a communicator that spans several jobs cannot outlive a member");
    *result = (struct consensus){decision.notice.value, decision.deaths, decision.notice.number};
    return MPI_SUCCESS;
}
