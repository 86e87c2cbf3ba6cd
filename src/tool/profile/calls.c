/* Opening the profile, and timing calls. */
#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"
#include "job/memory/node_memory.h"
#include "job/memory/region.h"
#include "tool/profile/requests.h"
#include "tool/profile/sites.h"
#include "tool/profile/trace.h"
#include "tool/profile/traffic.h"
#include "tool/profile/usage.h"
#include "tool/profile/waits.h"

#include <errno.h>
#include <stdio.h>

THREAD_LOCAL bool profile_is_timing;
struct profile_record *profile_record;
THREAD_LOCAL struct profile_call profile_current;
THREAD_LOCAL int profile_thread;

/* Lets the agent count a call from which this thread never returns. */
static void show_current_call(void) {
    if (profile_thread > PROFILE_THREADS) return;
    const struct profile_call *call = &profile_current;
    struct profile_thread *thread = &profile_record->threads[profile_thread - 1];
    if (call->row) count_set(&thread->since, call->began + call->nested);
    atomic_store_explicit(&thread->site, call->row ? profile_site_number(call->site) : 0,
                          memory_order_release);
}

void profile_enter(struct profile_procedure *procedure, const struct comm *subject,
                   struct profile_call *interrupted) {
    if (!profile_thread) profile_thread = ++profile_record->thread_count;
    interrupted->row = profile_current.row;
    if (interrupted->row) *interrupted = profile_current;
    int64_t now = clock_nanoseconds();
    if (profile_thread == 1 && !interrupted->row) usage_enter(now);
    int known_places = profile_record->place_count;
    const struct call_site *here = call_site_here();
    bool is_locked = profile_lock();
    struct profile_row *row = sites_row_for(procedure, subject);
    int place = sites_place_for(here);
    struct profile_site *site = sites_site_for(row, place, 0);
    profile_unlock(is_locked);
    if (place > known_places) now = clock_nanoseconds(); /* finding a new one takes long */
    profile_current = (struct profile_call){
        procedure, row, site, now, .stretch = {now, .largest = -1}, .place = place};
    show_current_call();
    profile_is_timing = true;
}

/* A small message that takes longer than this has waited for something else. */
static int64_t longest_small_message(void) {
    return (int64_t)(job.host_count > 1 ? 50 : 2) * MICROSECOND;
}

static void end_stretch(int64_t now) {
    struct profile_site *site = profile_current.site;
    struct profile_stretch *stretch = &profile_current.stretch;
    int64_t time = now - stretch->since;
    count_add(&site->time, time);
    count_extend(&site->longest, time, max64);
    if (stretch->waiting) count_add(&site->waiting, stretch->waiting);
    if (stretch->lateness)
        count_add(&site->losses[stretch->is_of_sender ? LOSS_LATE_SENDER : LOSS_LATE_ARRIVAL],
                  stretch->lateness);
    if (profile_thread == 1 && stretch->largest >= 0 && stretch->largest < PROFILE_SMALL_BYTES)
        count_add(&site->losses[LOSS_SMALL_MESSAGES], min64(time, longest_small_message()));
    *stretch = (struct profile_stretch){now, .largest = -1};
}

/* A call waits for its requests in turn, so each gets the time since the one before. */
void profile_charge_to(int origin) {
    struct profile_call *call = &profile_current;
    bool is_locked = profile_lock();
    call->site = sites_site_for(call->row, call->place, origin);
    profile_unlock(is_locked);
    count_add(&call->site->count, 1);
    call->has_completed = true;
    if (call->procedure->completes_many && !call->has_failed_test) end_stretch(clock_nanoseconds());
}

static void count_call(int64_t now) {
    struct profile_call *call = &profile_current;
    int64_t time = now - call->began - call->nested;
    count_add(&call->row->count, 1);
    count_add(&call->row->time, time);
    count_extend(&call->row->longest, time, max64);
    if (call->has_failed_test) requests_charge_failed_test();
    if (!call->has_completed) count_add(&call->site->count, 1);
    waits_end_call(time);
    end_stretch(now);
    trace_call(now);
}

void profile_leave(const struct profile_call *interrupted) {
    struct profile_call *call = &profile_current;
    int64_t now = clock_nanoseconds(), time = now - call->began;
    if (!profile_record->ended) count_call(now); /* or else this call has ended MPI */
    if (interrupted->row) {
        *call = *interrupted;
        call->nested += time;
        call->stretch.since += time;
    } else {
        if (profile_thread == 1 && !profile_record->ended) usage_leave(now, call->has_failed_test);
        call->row = NULL;
        call->requests = NULL;
    }
    show_current_call();
}

int profile_open(void) {
    static const struct observer hooks = {waits_on_begun,
                                          waits_on_waited,
                                          waits_on_failed_test,
                                          traffic_on_started_send,
                                          traffic_on_collective,
                                          traffic_on_algorithm,
                                          traffic_on_collective_send};
    if (!job_has_launcher() && settings_profile_wish())
        fprintf(stderr, "tutti: %s has no effect without a launcher; start this with mpiexec\n",
                settings_profile_wish());
    if (!node_memory->is_profiled) return MPI_SUCCESS;
    int64_t events_at = profile_record_bytes(job.size);
    int64_t bytes = events_at + node_memory->trace_capacity * (int64_t)sizeof(struct trace_event);
    struct mapping mapping;
    int error = sites_open() ?: region_create(bytes, 1, &mapping);
    if (error) error_add_context(error, "for --profile or --trace");
    if (error) return error;
    struct profile_record *record = profile_record = (struct profile_record *)mapping.start;
    trace_open((struct trace_event *)(mapping.start + events_at), node_memory->trace_capacity);
    snprintf(record->program, sizeof record->program, "%s", program_invocation_short_name);
    record->thread_count = profile_thread = 1;
    call_site_here(); /* the first look loads the unwinder */
    record->began = clock_nanoseconds();
    record->epoch = clock_read(CLOCK_REALTIME) - record->began;
    usage_start(record->began);
    job.self->profile = mapping.offset;
    observer = &hooks;
    return MPI_SUCCESS;
}

bool profile_is_open(void) { return profile_record; }

void profile_note_running(bool is_running) {
    if (!profile_record || is_running == !profile_record->ended) return;
    int64_t now = clock_nanoseconds();
    profile_record->ended = is_running ? 0 : now;
    if (is_running || profile_thread != 1) return;
    if (!profile_current.row) usage_enter(now);
    usage_end(now);
}
