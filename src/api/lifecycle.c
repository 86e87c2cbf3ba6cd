#include "api/lifecycle.h"

#include "base/error.h"
#include "base/settings.h"
#include "coll/coll.h"
#include "core/comm.h"
#include "core/progress_thread.h"
#include "job/desertion.h"
#include "p2p/p2p.h"

#include <pthread.h>

_Atomic enum phase lifecycle_phase;

static int thread_level;
static pthread_t main_thread;

static bool is_thread_level(int level) {
    return level == MPI_THREAD_SINGLE || level == MPI_THREAD_FUNNELED ||
           level == MPI_THREAD_SERIALIZED || level == MPI_THREAD_MULTIPLE;
}

static int start_communication(void) {
    copy_pick_kernels();
    lanes_init();
    return p2p_init();
}

int lifecycle_init(int required_thread_level) {
    if (lifecycle_phase != PHASE_BEFORE)
        return error_new(MPI_ERR_OTHER, "MPI has been initialized before, and can be only once");
    if (!is_thread_level(required_thread_level))
        return error_new(MPI_ERR_ARG, "required is %d, which is no MPI_THREAD_* level",
                         required_thread_level);
    int error = settings_load();
    desertion_allows_threads = required_thread_level == MPI_THREAD_MULTIPLE;
    threads_allow(desertion_allows_threads || settings.progress_thread);
    if (!error) error = job_join();
    if (!error) error = start_communication();
    if (!error) error = comm_define_predefined();
    if (!error) error = coll_init();
    if (!error && settings.progress_thread) error = progress_thread_start();
    if (error) return error;
    if (job.rank == 0) settings_report_unknown();
    thread_level = required_thread_level;
    main_thread = pthread_self();
    lifecycle_phase = PHASE_RUNNING;
    return MPI_SUCCESS;
}

int lifecycle_finalize(void) {
    int error = attributes_clear(&comm_self.attributes, &comm_self.object);
    if (!error) error = attributes_clear(&comm_world.attributes, &comm_world.object);
    if (error) return error;
    if (settings.progress_thread) progress_thread_stop();
    threads_allow(false); /* the standard lets no other thread communicate now */
    p2p_finish();
    coll_finish();
    job_leave();
    lifecycle_phase = PHASE_AFTER;
    return MPI_SUCCESS;
}

int lifecycle_thread_level(void) { return thread_level; }
bool lifecycle_is_main_thread(void) { return pthread_equal(pthread_self(), main_thread); }
