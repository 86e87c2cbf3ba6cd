/* A thread answers a probe as stuck only if it has armed its doorbell, looked and found nothing,
 * and whatever could help it would ring. Suppose that every thread says so in two probes in a row,
 * that no doorbell has rung between them, and that each packet sent has been received. Then all
 * were idle at one moment with nothing on its way, and that lasts for ever. No clock enters into
 * this, so a slow rank or network cannot be accused. A third probe brings the details.
 *
 * The end of another launcher's fence is on its way from when all ranks have begun that fence. */
#include "mpiexec/diagnosis/deadlock_detector.h"

#include "base/clock.h"
#include "base/settings.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/diagnosis/probe.h"
#include "mpiexec/diagnosis/report.h"
#include "mpiexec/diagnosis/status.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"
#include "mpiexec/options/options.h"
#include "mpiexec/verdict.h"

#include <errno.h>
#include <string.h>

enum { CHECKING_INTERVAL = 500 * MILLISECOND, SAMPLES_PER_STALL = 6 };

/* For a host that is being started, is about to be found lost, or is slow to find source lines. */
static const int64_t patience_with_hosts = (int64_t)5 * SECOND;

enum purpose { IDLE, FIRST_CHECK, SECOND_CHECK, LAST_CHECK, STATUS, TIMEOUT, SAMPLE, LAST_SAMPLE };

static struct launch *watched;
static enum purpose purpose;
static uint32_t question;
static struct tally total, previous;
static struct { uint32_t ended, lost; } excused;
static struct bytes snapshots;
static int64_t began, next_check, give_up_at, timeout_at = never;

/* The watch over ranks that only poll. */
static struct {
    void (*say)(const char *lines);
    int64_t limit, idle_since, next_sample;
} stall;

void detector_open(struct launch *launch, void (*say)(const char *lines)) {
    watched = launch;
    began = clock_nanoseconds();
    next_check = began + CHECKING_INTERVAL;
    if (options.timeout > 0) timeout_at = began + (int64_t)(options.timeout * SECOND);
    if (!settings_are_loaded) settings_load(); /* the ranks report a bad one */
    stall.say = say;
    stall.limit = min64(settings.stall_time, INT32_MAX) * SECOND;
    stall.idle_since = began;
    stall.next_sample = stall.limit ? began + stall.limit / SAMPLES_PER_STALL : never;
}

static void ask(enum purpose next) {
    purpose = next;
    question = QUESTION_STEP * (question / QUESTION_STEP % (INT32_MAX / QUESTION_STEP) + 1);
    if (purpose >= LAST_CHECK && purpose != SAMPLE) question |= QUESTION_WANTS_DETAILS;
    if (purpose >= SAMPLE) question |= QUESTION_WANTS_IDLENESS;
    previous = total;
    total = tally_of_none();
    snapshots.length = 0;
    give_up_at = clock_nanoseconds() + patience_with_hosts;
    if (watched->host_of)
        tree_send_down(EVERY_AGENT, launch_message(watched, MESSAGE_PROBE, 0, (int)question));
    probe_begin(watched, question);
}

bool detector_take(const struct message *message) {
    struct reader reader = reader_of(message);
    const void *bytes = reader_bytes(&reader, sizeof(struct tally));
    if (!bytes || !watched) return false;
    if (purpose == IDLE || (uint32_t)message->number != question) return true;
    struct tally tally;
    memcpy(&tally, bytes, sizeof tally);
    if (tally.rank_count > (uint32_t)watched->plan.rank_count - total.rank_count) return false;
    struct reader rest = reader;
    while (reader.left && !reader.has_failed) snapshot_decode(&reader, watched->plan.rank_count);
    if (reader.has_failed) return false;
    bytes_add(&snapshots, rest.next, rest.left);
    total.rank_count += tally.rank_count;
    total.busy_count += tally.busy_count;
    total.idle_count += tally.idle_count;
    total.stuck_count += tally.stuck_count;
    total.fingerprint += tally.fingerprint;
    total.packet_balance += tally.packet_balance;
    tally_add_fences(&total, tally.fences);
    return true;
}

void detector_excuse(int ended_count, int lost_count) {
    excused.ended = (uint32_t)ended_count;
    excused.lost = (uint32_t)lost_count;
}

static int count_unheard(void) {
    return watched->plan.rank_count - (int)(total.rank_count + excused.ended);
}

static bool has_heard_all(void) { return count_unheard() <= (int)excused.lost; }

static bool is_stuck(void) {
    bool is_unchanged =
        total.fingerprint == previous.fingerprint && total.stuck_count == previous.stuck_count;
    bool is_still = !total.packet_balance && total.fences.begun == total.fences.ended;
    return !count_unheard() && !excused.lost && total.stuck_count && !total.busy_count &&
           is_still && (purpose == FIRST_CHECK || is_unchanged);
}

static char *make_report(enum report_style style) {
    char *report = report_make(snapshots, watched->plan.rank_count, style);
    int count = count_unheard();
    if (count <= 0 || !snapshots.length) return report;
    char *whole = must_format("%s  on hosts that have not answered\n    %d rank%s\n", report, count,
                              count == 1 ? "" : "s");
    free(report);
    return whole;
}

static void announce_stall(int64_t now) {
    char *report = make_report(REPORT_STATUS);
    char *lines = must_format("%s: for %.0f s every rank has only polled or waited, and no message "
                              "has moved; the job goes on\n%s",
                              program_invocation_short_name,
                              (double)(now - stall.idle_since) / SECOND, report);
    stall.say(lines);
    stall.next_sample = never;
    free(lines);
    free(report);
}

static void conclude_sample(bool is_last, int64_t now) {
    stall.next_sample = now + stall.limit / SAMPLES_PER_STALL;
    if (total.idle_count + excused.ended != (uint64_t)watched->plan.rank_count)
        stall.idle_since = now;
    else if (is_last)
        announce_stall(now);
}

static void conclude(int64_t now) {
    enum purpose ended = purpose;
    bool is_suspect = is_stuck();
    purpose = IDLE;
    if (ended == STATUS) {
        status_tell(watched, now - began, make_report);
    } else if (ended == TIMEOUT) {
        verdict_record(VERDICT_FATAL, EXIT_TIMEOUT, "timeout: the job was ended after %g s",
                       options.timeout);
        verdict_explain(make_report(REPORT_STATUS));
    } else if (ended >= SAMPLE) {
        conclude_sample(ended == LAST_SAMPLE, now);
    } else if (!is_suspect) {
        next_check = now + CHECKING_INTERVAL;
    } else if (ended != LAST_CHECK) {
        ask(ended + 1);
    } else {
        verdict_record(VERDICT_FATAL, EXIT_FAILURE,
                       "deadlock: every rank is waiting, and no message is on its way");
        verdict_explain(make_report(REPORT_DEADLOCK));
    }
}

int64_t detector_advance(int64_t now) {
    if (!watched || verdict_is_fatal()) return never;
    if (purpose != IDLE && (has_heard_all() || now >= give_up_at)) conclude(now);
    if (verdict_is_fatal()) return never;
    if (now >= timeout_at) {
        timeout_at = never;
        ask(TIMEOUT);
    }
    if (purpose == IDLE && now >= next_check) {
        next_check = now + CHECKING_INTERVAL;
        if (probe_finds_all_asleep(watched)) ask(FIRST_CHECK);
    }
    if ((purpose == IDLE || purpose >= SAMPLE) && status_is_wanted()) ask(STATUS);
    if (purpose == IDLE && now >= stall.next_sample)
        ask(now - stall.idle_since >= stall.limit ? LAST_SAMPLE : SAMPLE);
    return min64(timeout_at, purpose == IDLE ? min64(next_check, stall.next_sample) : give_up_at);
}
