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
    /* For a loop that sleeps for a second between its tests. */
    PATIENCE_WITH_POLLERS = SECOND + PATIENCE,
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

/* By local index: what each rank has said, unasked, of its latest long sleep. */
static struct reply **sleeps;

static void add_reply(struct reply **replies, const struct probe_answer *answer) {
    struct reply *reply = must_allocate(1, sizeof *reply);
    *reply = (struct reply){*replies, *answer};
    *replies = reply;
}

static void free_replies(struct reply **replies) {
    for (struct reply *reply; (reply = *replies); free(reply)) *replies = reply->next;
}

static bool is_same_sleep(const struct reply *reply, uint32_t doorbell) {
    return reply && (reply->answer.doorbell | DOORBELL_FLAGS) == (doorbell | DOORBELL_FLAGS);
}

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
    for (int i = 0; i < probe.launch->local_count; i++) free_replies(&probe.replies[i]);
    free(probe.replies);
    probe.launch = NULL;
}

static bool wants_details(void) { return probe.question & QUESTION_WANTS_DETAILS; }

static bool wants_idleness(void) { return probe.question & QUESTION_WANTS_IDLENESS; }

void probe_begin(struct launch *launch, uint32_t question) {
    if (probe.launch) forget_probe();
    if (!launch->local_count) return;
    probe.launch = launch;
    probe.question = question;
    probe.next_look = probe.began = clock_nanoseconds();
    probe.replies = must_allocate((size_t)launch->local_count, sizeof(struct reply *));
    if (wants_details() || wants_idleness() || probe_finds_all_asleep(launch))
        post_question(question);
    else
        probe.began -= PATIENCE_WITH_SLEEPERS;
}

void probe_take_answer(struct launch *launch, int local_index, struct probe_answer *answer) {
    make_printable(answer->description.text, sizeof answer->description.text, false);
    make_printable(answer->description.notes, sizeof answer->description.notes, true);
    make_printable(answer->site.call, sizeof answer->site.call, false);
    if (answer->question == NO_QUESTION) {
        if (!sleeps) sleeps = must_allocate((size_t)launch->local_count, sizeof(struct reply *));
        if (!is_same_sleep(sleeps[local_index], answer->doorbell))
            free_replies(&sleeps[local_index]);
        add_reply(&sleeps[local_index], answer);
    } else if (probe.launch && answer->question == probe.question) {
        add_reply(&probe.replies[local_index], answer);
    }
}

void probe_forget_rank(int local_index) {
    if (sleeps) free_replies(&sleeps[local_index]);
}

static int count_replies(const struct reply *reply) {
    int count = 0;
    for (; reply; reply = reply->next) count++;
    return count;
}

static bool is_worth_waiting_for(int local_index, int64_t elapsed) {
    struct rank_view rank = ranks_view(probe.launch, local_index);
    const struct reply *reply = probe.replies[local_index];
    if (!rank.memory) return false;
    /* Nothing tells how many threads poll, so all get the time in which a sleeper wakes. */
    if (wants_idleness()) return elapsed < (reply ? 3 * PATIENCE : PATIENCE_WITH_POLLERS);
    if (elapsed >= PATIENCE_WITH_SLEEPERS) return false;
    if (reply) return count_replies(reply) < reply->answer.thread_count && elapsed < 3 * PATIENCE;
    return elapsed < PATIENCE || (is_asleep(rank) && !peek_is_stopped(rank.member));
}

/* Threads that have not answered must have done no work either. */
static bool is_idle(const struct reply *replies) {
    if (!replies) return false;
    const struct idleness *first = &replies->answer.idleness;
    double unexplained = (double)first->process_time;
    for (const struct reply *reply = replies; reply; reply = reply->next) {
        if (!reply->answer.idleness.is_idle) return false;
        unexplained -= (double)reply->answer.idleness.thread_time;
    }
    return unexplained * IDLENESS_TOLERANCE <= (double)first->interval;
}

static void add_to_tally(struct tally *tally, struct rank_view rank, const struct reply *replies) {
    int count = count_replies(replies);
    bool is_stuck = count > 0;
    for (const struct reply *reply = replies; reply; reply = reply->next) {
        is_stuck &= reply->answer.thread_count == count;
        tally_add_fences(tally, reply->answer.fences);
        /* These only rise, so no change in one rank hides one in another. */
        tally->fingerprint +=
            reply->answer.doorbell + reply->answer.packets.count + reply->answer.parked_switches;
    }
    if (replies) tally->packet_balance += replies->answer.packets.balance;
    tally->stuck_count += (uint64_t)count;
    tally->idle_count += rank.has_ended || is_idle(replies);
    tally->busy_count += !is_stuck && !rank.has_ended;
}

static enum activity activity_of_silent(struct rank_view rank) {
    if (rank.has_ended) return ACTIVITY_ENDED;
    if (!rank.memory) return rank.has_joined ? ACTIVITY_FINALIZED : ACTIVITY_UNJOINED;
    return peek_is_stopped(rank.member) ? ACTIVITY_STOPPED : ACTIVITY_RUNNING;
}

/* NULL unless the rank is still in the sleep that it last described. */
static const struct reply *sleep_of(struct rank_view rank, int local_index) {
    if (!sleeps || !is_asleep(rank)) return NULL;
    const struct reply *reply = sleeps[local_index];
    return is_same_sleep(reply, rank.memory->ranks[rank.number].doorbell) ? reply : NULL;
}

static void add_snapshots(struct bytes *bytes, int local_index) {
    struct rank_view rank = ranks_view(probe.launch, local_index);
    const struct reply *reply = probe.replies[local_index];
    struct rank_snapshot snapshot = {rank.number, .awaited = UNKNOWN, .posted = UNKNOWN};
    if (rank.memory) peek_queues(rank.memory, &snapshot);
    if (!reply) snapshot.activity = activity_of_silent(rank);
    if (snapshot.activity == ACTIVITY_STOPPED) reply = sleep_of(rank, local_index);
    if (!reply) snapshot_encode(&snapshot, bytes);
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
    struct tally tally = tally_of_none();
    tally.rank_count = (uint32_t)launch->local_count;
    for (int i = 0; i < launch->local_count; i++)
        add_to_tally(&tally, ranks_view(launch, i), probe.replies[i]);
    struct bytes bytes = {0};
    bytes_add(&bytes, &tally, sizeof tally);
    for (int i = 0; wants_details() && i < launch->local_count; i++) add_snapshots(&bytes, i);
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
