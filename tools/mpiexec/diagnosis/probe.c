#include "mpiexec/diagnosis/probe.h"

#include "base/clock.h"
#include "job/wait/doorbell.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/diagnosis/deadlock_detector.h"
#include "mpiexec/diagnosis/peek.h"
#include "mpiexec/diagnosis/rank_snapshot.h"
#include "mpiexec/diagnosis/source_lines.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"
#include "mpiexec/ranks/ranks.h"

#include <string.h>

enum {
    /* A rank that communicates answers by then, and one that does not is taken to be computing. */
    PATIENCE = 100 * MILLISECOND,
    /* A sleeper sees the question when it next wakes by itself. Ringing would hide who else has. */
    PATIENCE_WITH_SLEEPERS = SECOND,
    LOOKING_INTERVAL = 20 * MILLISECOND,
};

struct reply {
    struct reply *next; /* from another thread */
    struct probe_answer answer;
};

static struct {
    struct launch *launch; /* NULL between probes */
    uint32_t question;
    int64_t began, next_look;
    struct reply **replies; /* by local index */
} probe;

static bool is_asleep(struct rank_view rank) {
    return rank.memory && doorbell_is_armed(&rank.memory->ranks[rank.number]);
}

bool probe_finds_all_asleep(struct launch *launch) {
    for (int i = 0; i < launch->local_count; i++) {
        struct rank_view rank = ranks_view(launch, i);
        if (!rank.has_ended && !is_asleep(rank)) return false;
    }
    return true;
}

static void post_question(uint32_t question) {
    for (int i = 0; i < probe.launch->local_count; i++) {
        struct node_header *memory = ranks_view(probe.launch, i).memory;
        if (memory) memory->question = question;
    }
}

static void forget_probe(void) {
    post_question(0);
    for (int i = 0; i < probe.launch->local_count; i++)
        for (struct reply *reply; (reply = probe.replies[i]); free(reply))
            probe.replies[i] = reply->next;
    free(probe.replies);
    probe.launch = NULL;
}

static bool wants_details(void) { return probe.question & QUESTION_WANTS_DETAILS; }

void probe_begin(struct launch *launch, uint32_t question) {
    if (probe.launch) forget_probe();
    if (!launch->local_count) return;
    probe.launch = launch;
    probe.question = question;
    probe.next_look = probe.began = clock_nanoseconds();
    probe.replies = must_allocate((size_t)launch->local_count, sizeof(struct reply *));
    if (wants_details() || probe_finds_all_asleep(launch))
        post_question(question);
    else
        probe.began -= PATIENCE_WITH_SLEEPERS;
}

void probe_take_answer(int local_index, struct probe_answer *answer) {
    if (!probe.launch || answer->question != probe.question) return;
    make_printable(answer->description.text, sizeof answer->description.text, false);
    make_printable(answer->description.notes, sizeof answer->description.notes, true);
    make_printable(answer->site.call, sizeof answer->site.call, false);
    struct reply *reply = must_allocate(1, sizeof *reply);
    *reply = (struct reply){probe.replies[local_index], *answer};
    probe.replies[local_index] = reply;
}

static int count_replies(const struct reply *reply) {
    int count = 0;
    for (; reply; reply = reply->next) count++;
    return count;
}

static bool is_worth_waiting_for(int local_index, int64_t elapsed) {
    struct rank_view rank = ranks_view(probe.launch, local_index);
    const struct reply *reply = probe.replies[local_index];
    if (!rank.memory || elapsed >= PATIENCE_WITH_SLEEPERS) return false;
    if (reply) return count_replies(reply) < reply->answer.thread_count && elapsed < 3 * PATIENCE;
    return elapsed < PATIENCE || is_asleep(rank);
}

static void add_to_tally(struct tally *tally, struct rank_view rank, const struct reply *replies) {
    int count = count_replies(replies);
    bool is_stuck = count > 0;
    for (const struct reply *reply = replies; reply; reply = reply->next) {
        is_stuck &= reply->answer.thread_count == count;
        /* Both only rise, so no change in one rank hides one in another. */
        tally->fingerprint += reply->answer.doorbell + reply->answer.packets.count;
    }
    if (replies) tally->packet_balance += replies->answer.packets.balance;
    tally->stuck_count += (uint64_t)count;
    tally->busy_count += !is_stuck && !rank.has_ended;
}

static enum activity activity_of_silent(struct rank_view rank) {
    if (rank.has_ended) return ACTIVITY_ENDED;
    if (!rank.memory) return rank.has_joined ? ACTIVITY_FINALIZED : ACTIVITY_UNJOINED;
    return peek_is_stopped(rank.member) ? ACTIVITY_STOPPED : ACTIVITY_RUNNING;
}

static void add_snapshots(struct bytes *bytes, struct rank_view rank, const struct reply *reply) {
    struct rank_snapshot snapshot = {rank.number, .awaited = UNKNOWN, .posted = UNKNOWN};
    if (rank.memory) peek_queues(rank.memory, &snapshot);
    if (!reply) {
        snapshot.activity = activity_of_silent(rank);
        snapshot_encode(&snapshot, bytes);
    }
    for (; reply; reply = reply->next) {
        const struct wait_description *description = &reply->answer.description;
        bool awaits_rank =
            description->awaited >= 0 && description->awaited < probe.launch->plan.rank_count;
        snapshot.awaited = awaits_rank ? (int)description->awaited : UNKNOWN;
        int64_t waited = reply->answer.waited;
        snapshot.tenths_waited = waited > 0 ? (int)(waited / (SECOND / 10) % INT32_MAX) : UNKNOWN;
        snapshot.call = reply->answer.site.call;
        snapshot.place = source_line_of(&reply->answer.site);
        snapshot.text = description->text;
        snapshot.notes = description->notes;
        snapshot_encode(&snapshot, bytes);
    }
}

static void end_probe(void) {
    struct launch *launch = probe.launch;
    struct tally tally = {.rank_count = (uint32_t)launch->local_count};
    for (int i = 0; i < launch->local_count; i++)
        add_to_tally(&tally, ranks_view(launch, i), probe.replies[i]);
    struct bytes bytes = {0};
    bytes_add(&bytes, &tally, sizeof tally);
    for (int i = 0; wants_details() && i < launch->local_count; i++)
        add_snapshots(&bytes, ranks_view(launch, i), probe.replies[i]);
    source_lines_forget();
    struct message message =
        message_with(launch_message(launch, MESSAGE_SNAPSHOTS, 0, (int)probe.question), bytes);
    forget_probe();
    if (tree_is_root())
        detector_take(&message);
    else
        tree_send_up(message);
    bytes_free(&bytes);
}

int64_t probe_advance(int64_t now) {
    if (!probe.launch) return never;
    if (now < probe.next_look) return probe.next_look;
    probe.next_look = now + LOOKING_INTERVAL;
    for (int i = 0; i < probe.launch->local_count; i++)
        if (is_worth_waiting_for(i, now - probe.began)) return probe.next_look;
    end_probe();
    return now;
}
