#include "tool/profile.h"

#include "base/clock.h"
#include "base/observer.h"
#include "coll/selection/select.h"
#include "job/memory/node_memory.h"
#include "job/memory/region.h"
#include "rma/window.h"
#include "tool/profile_record.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* A program that names each of its communicators differently must not make every call slow. */
enum { MOST_NAMES_PER_PROCEDURE = 32 };

THREAD_LOCAL bool profile_is_timing;

static struct profile_record *record;
static THREAD_LOCAL struct profile_call current;
static THREAD_LOCAL int64_t waiting_since;

static int64_t get(const profile_count *count) {
    return atomic_load_explicit(count, memory_order_relaxed);
}

static void set(profile_count *count, int64_t value) {
    atomic_store_explicit(count, value, memory_order_relaxed);
}

static void add(profile_count *count, int64_t amount) {
    if (threads_active())
        atomic_fetch_add_explicit(count, amount, memory_order_relaxed);
    else
        set(count, get(count) + amount);
}

static void extend(profile_count *extreme, int64_t value, int64_t pick(int64_t, int64_t)) {
    for (int64_t seen = get(extreme); pick(seen, value) != seen;)
        if (atomic_compare_exchange_weak(extreme, &seen, value)) return;
}

static bool lock_if_shared(void) {
    bool is_shared = threads_active();
    if (is_shared) tables_lock();
    return is_shared;
}

/* Calls and their time. */

static struct profile_row *add_row(struct profile_site *site, const char *name, int size) {
    struct profile_row *row = &record->rows[record->row_count];
    snprintf(row->procedure, sizeof row->procedure, "%s", site->procedure);
    snprintf(row->name, sizeof row->name, "%s", name);
    row->size = size;
    row->next = site->first_row;
    site->row_count++;
    site->first_row = ++record->row_count;
    return row;
}

static struct profile_row *find_row(const struct profile_site *site, const char *name, int size) {
    for (int number = site->first_row; number; number = record->rows[number - 1].next) {
        struct profile_row *row = &record->rows[number - 1];
        if (row->size == size && !strcmp(row->name, name)) return row;
    }
    return NULL;
}

static struct profile_row *row_for(struct profile_site *site, const struct comm *subject) {
    const char *name = subject ? comm_get_name(subject) : "";
    struct profile_row *row = subject ? find_row(site, name, subject->size) : NULL;
    if (row) return row;
    if (subject && site->row_count < MOST_NAMES_PER_PROCEDURE &&
        record->row_count < PROFILE_NAMED_ROWS)
        return add_row(site, name, subject->size);
    return find_row(site, "", 0) ?: add_row(site, "", 0);
}

/* Lets the agent count a call from which this thread never returns. */
static void show_current_call(void) {
    static THREAD_LOCAL int number;
    if (!number) number = ++record->thread_count;
    if (number > PROFILE_THREADS) return;
    struct profile_thread *thread = &record->threads[number - 1];
    if (current.row) set(&thread->since, current.since);
    atomic_store_explicit(&thread->row, current.row ? (int)(current.row - record->rows) + 1 : 0,
                          memory_order_release);
}

struct profile_call profile_enter(struct profile_site *site, const struct comm *subject) {
    struct profile_call interrupted = current;
    bool is_locked = lock_if_shared();
    struct profile_row *row = row_for(site, subject);
    if (is_locked) tables_unlock();
    current = (struct profile_call){site, row, .since = clock_nanoseconds()};
    show_current_call();
    profile_is_timing = true;
    return interrupted;
}

static struct profile_peer *peer_for(process_t process) {
    return &record->peers[process >= 0 && process < job.size ? process : job.size];
}

/* A rank that waits for the network or the launcher names itself. */
static void add_wait(process_t awaited, int64_t time) {
    add(&peer_for(awaited == job.rank ? PROCESS_UNKNOWN : awaited)->awaited_time, time);
}

void profile_leave(const struct profile_call *interrupted) {
    struct profile_call ended = current;
    int64_t time = clock_nanoseconds() - ended.since;
    current = *interrupted;
    current.since += time;
    show_current_call();
    if (record->ended) return; /* this call has ended MPI, and with it the profile */
    add(&ended.row->count, 1);
    add(&ended.row->time, time);
    extend(&ended.row->longest, time, max64);
    if (ended.has_failed_test) add_wait(ended.tested_process, time);
}

const struct comm *profile_comm(MPI_Comm handle) {
    return handle_lookup((handle_t)handle, HANDLE_COMM);
}

const struct comm *profile_window(MPI_Win handle) {
    const struct window *window = handle_lookup((handle_t)handle, HANDLE_WINDOW);
    return window ? window->comm : NULL;
}

/* Waiting. */

static void on_wait_begun(void) { waiting_since = clock_nanoseconds(); }

static void on_waited(process_t awaited) {
    if (!current.row || record->ended) return;
    int64_t now = clock_nanoseconds();
    add_wait(awaited, now - max64(waiting_since, current.since));
    waiting_since = now;
}

static void on_failed_test(process_t awaited) {
    current.has_failed_test = true;
    current.tested_process = awaited;
}

/* Data. */

static int size_class(int64_t bytes) {
    return bytes > 0 ? 64 - __builtin_clzll((uint64_t)bytes) : 0;
}

static void add_transfer(enum flow flow, process_t process, int64_t bytes) {
    add(&peer_for(process)->flows[flow].count, 1);
    add(&peer_for(process)->flows[flow].bytes, bytes);
    add(&record->sizes[flow][size_class(bytes)], 1);
}

static void add_own_transfer(enum flow flow, process_t process, int64_t bytes) {
    if (process == PROCESS_UNKNOWN || !current.row) return;
    add_transfer(flow, process, bytes);
    add(&current.row->bytes, bytes);
}

/* Another thread may have freed an object as soon as the call was done with it. */
static int64_t bytes_of(int64_t count, MPI_Datatype handle) {
    const struct datatype *type = handle_lookup((handle_t)handle, HANDLE_DATATYPE);
    return type ? count * type->size : 0;
}

static process_t process_in(const struct comm *comm, int rank) {
    return comm && rank != MPI_PROC_NULL ? group_process(comm->peers, rank) : PROCESS_UNKNOWN;
}

void profile_note_send(MPI_Comm comm, int dest, int64_t count, MPI_Datatype datatype) {
    if (dest == MPI_PROC_NULL) return;
    add_own_transfer(FLOW_MESSAGES, process_in(profile_comm(comm), dest),
                     bytes_of(count, datatype));
}

void profile_note_access(MPI_Win win, int target, int64_t count, MPI_Datatype datatype) {
    if (target == MPI_PROC_NULL) return;
    add_own_transfer(FLOW_ONE_SIDED, process_in(profile_window(win), target),
                     bytes_of(count, datatype));
}

void profile_note_data(int64_t count, MPI_Datatype datatype) {
    add(&current.row->bytes, bytes_of(count, datatype));
}

static void on_started_send(process_t to, int64_t bytes) {
    add_own_transfer(FLOW_MESSAGES, to, bytes);
}

static void on_collective_send(process_t to, int64_t bytes) {
    add_transfer(FLOW_COLLECTIVES, to, bytes);
}

/* Collectives. */

/* Calls such as MPI_Comm_split run some too, but those move no data of the program's. */
static void on_collective(const struct coll_call *call, const struct comm *comm) {
    if (!current.row || !current.site->starts_collectives) return;
    int64_t bytes = coll_bytes(call, comm);
    add(&current.row->bytes, bytes);
    add(&record->collective_sizes[size_class(bytes)], 1);
}

/* Beside those that tables name, there are the ways of two special kinds of communicator. */
enum { WAY_INTER = ALGORITHM_COUNT, WAY_NEIGHBORS, WAY_COUNT };

static int way_of(const struct coll_call *call, const struct choice *choice) {
    if (!choice) return ALGORITHM_TEAM;
    if (choice->algorithm) return (int)(choice->algorithm - algorithms);
    return coll_is_neighborly(call->kind) ? WAY_NEIGHBORS : WAY_INTER;
}

static struct profile_algorithm *add_algorithm(enum coll_kind kind, int way, bool is_hierarchical) {
    struct profile_algorithm *use = &record->algorithms[record->algorithm_count];
    const char *name = way == WAY_INTER       ? "intergroup"
                       : way == WAY_NEIGHBORS ? "neighbors"
                                              : algorithms[way].name;
    snprintf(use->collective, sizeof use->collective, "%s", coll_traits[kind].name);
    snprintf(use->name, sizeof use->name, "%s", name);
    use->is_hierarchical = is_hierarchical;
    use->least_bytes = INT64_MAX;
    record->algorithm_count++;
    return use;
}

static void on_algorithm(const struct coll_call *call, const struct comm *comm,
                         const struct choice *choice) {
    static struct profile_algorithm *uses[COLL_KIND_COUNT][WAY_COUNT][2];
    _Static_assert(COLL_KIND_COUNT * WAY_COUNT * 2 <= PROFILE_ALGORITHMS, "each must find room");
    int way = way_of(call, choice);
    bool is_hierarchical = choice && choice->is_composed, is_locked = lock_if_shared();
    struct profile_algorithm **use = &uses[call->kind][way][is_hierarchical];
    if (!*use) *use = add_algorithm(call->kind, way, is_hierarchical);
    if (is_locked) tables_unlock();
    int64_t bytes = coll_bytes(call, comm);
    extend(&(*use)->least_bytes, bytes, min64);
    extend(&(*use)->most_bytes, bytes, max64);
    add(&(*use)->count, 1);
}

int profile_open(void) {
    static const struct observer hooks = {on_wait_begun,     on_waited,     on_failed_test,
                                          on_started_send,   on_collective, on_algorithm,
                                          on_collective_send};
    if (!node_memory->is_profiled) return MPI_SUCCESS;
    int64_t bytes = profile_record_bytes(job.size), offset;
    struct mapping mapping;
    int error = region_reserve(bytes, &offset) ?: region_map(offset, bytes, 1, &mapping);
    if (error) error_add_context(error, "for --profile");
    if (error) return error;
    record = (struct profile_record *)mapping.start;
    snprintf(record->program, sizeof record->program, "%s", program_invocation_short_name);
    record->began = clock_nanoseconds();
    job.self->profile = offset;
    observer = &hooks;
    return MPI_SUCCESS;
}

bool profile_is_open(void) { return record; }

void profile_note_running(bool is_running) {
    if (record && (is_running || !record->ended))
        record->ended = is_running ? 0 : clock_nanoseconds();
}
