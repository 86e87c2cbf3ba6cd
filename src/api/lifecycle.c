#include "api/lifecycle.h"

#include "api/mixture.h"
#include "base/error.h"
#include "base/settings.h"
#include "check/check.h"
#include "coll/coll.h"
#include "coll/offload/offload.h"
#include "comm/dynamic/offspring.h"
#include "comm/dynamic/spawn.h"
#include "comm/stream/queue.h"
#include "core/liveness/peer_exit.h"
#include "core/progress_thread.h"
#include "core/standby.h"
#include "device/ipc.h"
#include "job/memory/heap.h"
#include "p2p/dynamic_peers.h"
#include "p2p/leftovers.h"
#include "p2p/p2p.h"
#include "p2p/rest.h"
#include "tool/profile/profile.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

_Atomic enum phase lifecycle_world_phase, lifecycle_phase;

/* It guards all that follows. Its holder may wait for other ranks, so it cannot be a spin lock. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static enum { UNJOINED, COMMUNICATING, FINALIZED, CLOSED } state;
static bool has_exit_handler;
static int user_count; /* the open sessions, and the world model */
static int world_thread_level = MPI_THREAD_SINGLE;
static pthread_t main_thread;

static int join(bool is_world) {
    int error = mixture_check() ?: settings_load();
    if (!error) error = job_join();
    if (error) return error;
    job.is_in_world = is_world;
    copy_pick_kernels();

    lanes_init();
    error = p2p_init();
    if (!error) error = comm_define_predefined();
    if (!error && settings.shared_heap) heap_serve_malloc();
    if (!error && job.rank == 0) settings_report_unknown();
    return error;
}

static int start_progress_thread(void) {
    if (settings.progress_thread != PROGRESS_THREAD_ON) return standby_resume();
    threads_allow(true);
    return progress_thread_start();
}

static int start_communication(bool is_world) {
    if (state == CLOSED)
        return error_new(MPI_ERR_OTHER,
                         "MPI has failed to start before, or the process is exiting");
    if (state == FINALIZED && job_is_foreign() && job.host_count > 1)
        return error_new(MPI_ERR_OTHER, "this launcher cannot connect hosts again after "
                                        "MPI_Finalize; open the session before that call");
    if (state == FINALIZED) job_resume();
    if (state == FINALIZED) p2p_resume();
    int error = state == UNJOINED ? join(is_world) : MPI_SUCCESS;
    if (!error) error = coll_init();
    if (!error && state == UNJOINED) error = spawn_meet_parents();
    if (!error && state == UNJOINED) error = profile_open() ?: check_open();
    if (!error) error = start_progress_thread();
    state = error ? CLOSED : COMMUNICATING;
    return error;
}

/* The standard lets no other thread communicate now. */
static void stop_threads(void) {
    queues_drain();
    if (settings.progress_thread == PROGRESS_THREAD_ON) progress_thread_stop();
    standby_stop();
    threads_allow(false);
}

static int end_communication(void) {
    stop_threads();
    offload_close();
    dynamics_dismiss();
    p2p_finish();
    int error = coll_finish();
    ipc_finish();
    job_leave();
    state = FINALIZED;
    return error;
}

static int add_user(bool is_world, bool needs_locks, int thread_level) {
    if (needs_locks && !threads_allowed) threads_allow(true);
    if (thread_level == MPI_THREAD_MULTIPLE) lanes_are_dealt = true;
    if (needs_locks) peer_exit_allows_threads = true;
    int error = state == COMMUNICATING ? MPI_SUCCESS : start_communication(is_world);
    if (error) return error;
    rest_end();
    user_count++;
    profile_note_running(true);
    lifecycle_phase = profile_is_open() ? PHASE_PROFILED
                      : settings.check  ? PHASE_CHECKED
                                        : PHASE_RUNNING;
    return MPI_SUCCESS;
}

/* A child that the program has forked is not. */
static bool is_the_rank(void) { return getpid() == job.self->pid; }

static void end_at_exit(void) {
    if (!is_the_rank()) return;
    pthread_mutex_lock(&mutex);
    has_exit_handler = false;
    if (user_count == 0) {
        fflush(stdout); /* the other ranks may take long */
        int error = state == COMMUNICATING ? end_communication() : MPI_SUCCESS;
        job_require(error);
        (settings.check ? leaks_report : leftovers_report)();
        p2p_close();
        /* Ranks that have resumed may be waiting for this one to do the same. */
        job.self->stage = STAGE_EXITED;
        state = CLOSED;
        offspring_await();
    }
    pthread_mutex_unlock(&mutex);
}

/* If the last user ends in one of the program's own exit handlers, ours runs right after that. */
static void remove_user(void) {
    if (--user_count > 0) return;
    profile_note_running(false);
    lifecycle_phase = PHASE_AFTER;
    if (!has_exit_handler) has_exit_handler = !atexit(end_at_exit);
}

int lifecycle_standard_level(int level) {
    static const int levels[] = {MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED,
                                 MPI_THREAD_MULTIPLE};
    return (unsigned)level < ARRAY_LENGTH(levels) ? levels[level] : level;
}

static bool is_thread_level(int level) {
    return level == MPI_THREAD_SINGLE || level == MPI_THREAD_FUNNELED ||
           level == MPI_THREAD_SERIALIZED || level == MPI_THREAD_MULTIPLE;
}

static int open_world(int thread_level) {
    if (lifecycle_world_phase != PHASE_BEFORE)
        return error_new(MPI_ERR_OTHER, "MPI has been initialized before, and can be only once");
    int error = add_user(true, thread_level == MPI_THREAD_MULTIPLE, thread_level);
    if (!error) error = offload_open(threads_allowed || thread_level == MPI_THREAD_SERIALIZED);
    if (error) return error;
    comm_show_predefined(true);
    world_thread_level = thread_level;
    main_thread = pthread_self();
    lifecycle_world_phase = PHASE_RUNNING;
    return MPI_SUCCESS;
}

int lifecycle_init(int required_thread_level) {
    if (!is_thread_level(required_thread_level))
        return error_new(MPI_ERR_ARG, "required is %d, which is no MPI_THREAD_* level",
                         required_thread_level);
    pthread_mutex_lock(&mutex);
    int error = open_world(required_thread_level);
    pthread_mutex_unlock(&mutex);
    return error;
}

static bool leads_from_world_to_dynamics(const struct comm *comm,
                                         const void *unused __attribute__((unused))) {
    return comm_spans_jobs(comm) && !comm->group->session;
}

/* Ranks with no session are waiting for this one in MPI_Finalize. */
static int end_world_beside_sessions(void) {
    stop_threads();
    offload_close();
    request_settle(leads_from_world_to_dynamics, NULL);
    p2p_finish();
    threads_allow(true);
    p2p_resume();
    return start_progress_thread();
}

int lifecycle_finalize(void) {
    if (lifecycle_world_phase != PHASE_RUNNING)
        return error_new(MPI_ERR_OTHER, "called %s",
                         lifecycle_world_phase == PHASE_BEFORE ? "before MPI_Init" : "twice");
    int error = attributes_clear(&comm_self.attributes, &comm_self.object);
    if (!error) error = attributes_clear(&comm_world.attributes, &comm_world.object);
    if (error) return error;
    pthread_mutex_lock(&mutex);
    profile_note_running(user_count > 1);
    error = user_count == 1 ? end_communication() : end_world_beside_sessions();
    if (!error) comm_show_predefined(false); /* or else their handlers are still needed */
    lifecycle_world_phase = PHASE_AFTER;
    remove_user();
    pthread_mutex_unlock(&mutex);
    return error;
}

/* Locks cannot be switched on under a thread that may be inside the library without them. */
static bool can_have_locks(void) {
    return threads_allowed || lifecycle_world_phase != PHASE_RUNNING || !threads_may_exist() ||
           (world_thread_level <= MPI_THREAD_FUNNELED && lifecycle_is_main_thread());
}

/* Whatever their own levels, different sessions may be used by different threads at once. */
int lifecycle_open_session(int *thread_level) {
    pthread_mutex_lock(&mutex);
    bool has_locks = can_have_locks();
    int highest = has_locks ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED;
    int error = add_user(false, has_locks, (int)min64(*thread_level, highest));
    if (*thread_level == MPI_UNDEFINED || *thread_level > highest) *thread_level = highest;
    pthread_mutex_unlock(&mutex);
    return error;
}

/* While another user is left, its end sees to what this session has sent. Waiting for that here
 * could mean waiting for the peers of that user. */
void lifecycle_close_session(void) {
    pthread_mutex_lock(&mutex);
    if (user_count == 1)
        rest_begin();
    else
        rest_release_peers();
    remove_user();
    pthread_mutex_unlock(&mutex);
}

int lifecycle_refuse(void) {
    return error_new(MPI_ERR_OTHER, "called %s",
                     lifecycle_phase == PHASE_BEFORE ? "before MPI_Init"
                     : lifecycle_world_phase == PHASE_AFTER
                         ? "after MPI_Finalize"
                         : "after the last MPI_Session_finalize");
}

int lifecycle_thread_level(void) { return world_thread_level; }
bool lifecycle_is_main_thread(void) { return pthread_equal(pthread_self(), main_thread); }
