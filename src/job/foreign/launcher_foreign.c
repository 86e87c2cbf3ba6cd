/* Being started by srun, Hydra, Open MPI's mpirun, or whatever else offers a store. */
#include "base/clock.h"
#include "base/error.h"
#include "base/flush.h"
#include "base/thread.h"
#include "job/foreign/announcement.h"
#include "job/foreign/assembly.h"
#include "job/foreign/deadline.h"
#include "job/foreign/lineage.h"
#include "job/foreign/roll.h"
#include "job/foreign/store.h"
#include "job/foreign/watcher.h"
#include "job/launch/bootstrap.h"
#include "job/launch/launcher.h"
#include "job/process/process.h"
#include "job/wait/doorbell.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ADDRESS_KEY "tutti-address-%d"

static enum { NEVER_CONNECTED, CONNECTED, DISCONNECTED } state;

static pthread_t fence_thread;
static bool has_fence_thread;
static _Atomic uint32_t fences_begun, fences_ended;

/* PMI comes first, because its socket shows that it is not left over from an outer launcher. */
static const struct store *offered_store(void) {
    if (store_pmi.is_offered()) return &store_pmi;
    return store_pmix.is_offered() ? &store_pmix : NULL;
}

static bool is_present(void) {
    return (offered_store() || announcement_task_count() > 1) && !lineage_descends_from_task();
}

static int connect_to_store(void) {
    state = DISCONNECTED;
    store = offered_store();
    /* Copies that each believed themselves the whole job would give wrong answers in silence. */
    if (!store) return announcement_refuse();
    int error = store->connect();
    if (error) return error;
    state = CONNECTED;
    if (job.rank >= 0 && job.rank < job.size) return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER, "the launcher calls this task rank %d of %d", job.rank,
                     job.size);
}

static int join(int *memory_file) {
    int error = connect_to_store();
    if (state != CONNECTED && announcement_task_count() == 1) return MPI_SUCCESS; /* it is alone */
    if (!error) error = lineage_mark_as_task();
    return error ? error : assembly_join(memory_file);
}

/* An address is as many values as it needs. Slurm's limit is on a whole line, key and all. */
enum { PART_BYTES = STORE_TEXT_LIMIT / 4 };

/* PMI shows a value only after a fence, which joining has needed too. */
static int publish_address(void) {
    const struct network_address *own = process_address(job.rank);
    int error = MPI_SUCCESS;
    for (int at = 0, size = (int)address_size(own); !error && at < size; at += PART_BYTES) {
        char key[32];
        snprintf(key, sizeof key, ADDRESS_KEY, at / PART_BYTES);
        error = store_put(key, address_add(own, at), (size_t)min64(size - at, PART_BYTES));
    }
    return error ? error : store->fence(deadline_from_now());
}

static int fetch_address(int rank) {
    struct network_address *address = calloc(1, ADDRESS_LIMIT + PART_BYTES);
    int error = address ? MPI_SUCCESS : error_no_memory("a network address");
    for (size_t at = 0; !error && at < address_size(address) && at < ADDRESS_LIMIT;
         at += PART_BYTES) {
        char key[32];
        snprintf(key, sizeof key, ADDRESS_KEY, (int)(at / PART_BYTES));
        error = store_get(rank, key, (char *)address + at, PART_BYTES);
    }
    if (!error)
        error = address_store(node_memory, node_memory_file, rank, address, address_size(address));
    free(address);
    return error;
}

static void *run_fence(void *unused) {
    int error = store->fence(DEADLINE_NONE);
    if (error) job_abort(EXIT_FAILURE, error_message(error));
    fences_ended++;
    doorbell_ring(job.self);
    return unused;
}

static void join_fence_thread(void) {
    if (has_fence_thread) pthread_join(fence_thread, NULL);
    has_fence_thread = false;
}

static void fence_begin(void) {
    join_fence_thread();
    fences_begun++;
    int error = thread_start(&fence_thread, "tutti-fence", run_fence, NULL);
    if (error) job_abort(EXIT_FAILURE, error_message(error));
    has_fence_thread = true;
}

static bool fence_is_over(void) { return fences_ended == fences_begun; }

static void answer(const struct probe_answer *given) {
    struct probe_answer counted = *given;
    counted.fences = (struct fence_counts){fences_begun, fences_ended};
    if (watcher_is_present()) launcher_own.answer(&counted);
}

static bool loses_exit_status(void) {
    return store->forgets_exit_status && store->forgets_exit_status();
}

/* The watcher has given the reason, and one rank of each host comes here. */
static _Noreturn void end_for_watcher(int exit_status) {
    flush_output();
    deadline_await_reader(STDOUT_FILENO);
    bool is_over = (state != CONNECTED || loses_exit_status()) && roll_dismiss(exit_status);
    if (!is_over && state == CONNECTED) {
        if (node_memory->this_host) job_let_others_explain(); /* one request is enough */
        if (store->abort(exit_status)) roll_excuse_self();
    }
    _exit(exit_status);
}

static void exit_if_dismissed(void) {
    int exit_status;
    if (watcher_claim_dismissal(&exit_status)) end_for_watcher(exit_status);
    if (roll_is_dismissed(&exit_status)) {
        fflush(stdout);
        _exit(exit_status);
    }
}

/* After a report that ends the job. Returns only if the watchers fail to do that. */
static void await_dismissal(void) {
    int64_t seconds = node_memory->is_profiled ? 60 : 10;
    int64_t deadline = clock_nanoseconds() + seconds * SECOND;
    while (watcher_is_worth_waiting_for() && clock_nanoseconds() < deadline) exit_if_dismissed();
}

static _Noreturn void end_for_death(int rank, const struct probe_answer *wait) {
    flush_output();
    if (node_memory->dismissal || (watcher_is_present() && launcher_own_report_death(rank, wait)))
        await_dismissal();
    char message[64];
    snprintf(message, sizeof message, "rank %d has ended without calling MPI_Finalize", rank);
    job_abort(EXIT_FAILURE, message);
}

/* If the launcher is already killing the ranks, the pause keeps this from blaming its first. */
static void note_death(int rank) {
    if (node_memory->ranks[rank].is_resting)
        return node_memory_set_stage(node_memory, rank, STAGE_EXITED);
    nanosleep(&(struct timespec){.tv_nsec = 100 * MILLISECOND}, NULL);
    end_for_death(rank, &(struct probe_answer){.site = *call_site_here()});
}

static bool abandon(int rank, const struct probe_answer *wait) {
    if (process_stage(rank) == STAGE_GONE) end_for_death(rank, wait);
    if (watcher_is_present() && launcher_own.abandon(rank, wait)) await_dismissal();
    return false;
}

/* The roll covers this host, and the watchers tell of the others. */
static void watch(void) {
    exit_if_dismissed();
    int dead = roll_call();
    if (dead != ROLL_NOBODY) note_death(dead);
    for (int rank = 0; node_memory->gone && rank < job.size; rank++)
        if (process_stage(rank) == STAGE_GONE) note_death(rank);
}

static void disconnect(void) {
    if (state == CONNECTED) store->disconnect();
    state = DISCONNECTED;
}

/* Hydra and mpirun kill the job when a task ends while it is connected, and PMI cannot connect
 * twice. On one host the roll can stand in for the launcher from now on, but across hosts a later
 * session would need it. */
static void rest(void) {
    if (job.host_count == 1) disconnect();
}

static void resume(void) {
    if (watcher_is_present()) launcher_own.resume();
}

/* A rank at rest has taken no part in the last fences, so the other hosts must hear of its end. */
static void leave(void) {
    join_fence_thread();
    if (!job.self->is_resting && watcher_is_present()) launcher_own.leave();
    roll_excuse_self();
    disconnect();
    watcher_outlast();
}

/* Hydra is about to kill the other ranks, perhaps without a word. An abort from here could cut
 * short the program's last output. This runs after the program's own exit handlers and destructors.
 */
__attribute__((destructor)) static void warn_of_early_exit(void) {
    if (state == CONNECTED && node_memory && job.self->pid == getpid()) {
        dprintf(STDERR_FILENO, "tutti: rank %d exits without calling MPI_Finalize\n", job.rank);
        deadline_await_reader(STDERR_FILENO);
    }
}

/* Where the launcher would lose the status, ranks that are inside MPI exit with it themselves. */
static bool ends_without_launcher(int exit_status) {
    return loses_exit_status() && node_memory && job.host_count == 1 && roll_dismiss(exit_status);
}

/* Launchers drop an abort's message, and any output that they have not read yet. */
static bool abort_job(int exit_code, const char *message) {
    if (state == NEVER_CONNECTED) connect_to_store();
    /* The launcher would kill the watchers before they had written the profile. */
    if (watcher_is_present() && node_memory->is_profiled && launcher_own.abort(exit_code, message))
        await_dismissal();
    int exit_status = bootstrap_exit_status(exit_code);
    if (state != CONNECTED) {
        roll_dismiss(exit_status);
        return false;
    }
    dprintf(STDERR_FILENO, "tutti: rank %d: %s\n", job.rank, message);
    if (watcher_is_present()) launcher_own.leave(); /* so that this rank's end is no further news */
    deadline_await_reader(STDERR_FILENO);
    deadline_await_reader(STDOUT_FILENO);
    if (ends_without_launcher(exit_status) || store->abort(exit_status)) roll_excuse_self();
    return true;
}

const struct launcher launcher_foreign = {.is_present = is_present,
                                          .join = join,
                                          .publish_address = publish_address,
                                          .fetch_address = fetch_address,
                                          .fence_begin = fence_begin,
                                          .fence_is_over = fence_is_over,
                                          .watch = watch,
                                          .note_death = note_death,
                                          .answer = answer,
                                          .resume = resume,
                                          .rest = rest,
                                          .leave = leave,
                                          .abort = abort_job,
                                          .abandon = abandon};
