#include "job/job.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/flush.h"
#include "job/launch/bootstrap.h"
#include "job/launch/launcher.h"
#include "job/machine/hardware.h"
#include "job/machine/quota.h"
#include "job/process/dynamic_process.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* A little longer than mpiexec takes to end a job. */
enum { EXPLAINING_TIME = 500 * MILLISECOND };

struct job job = {.size = 1, .host_count = 1, .local_count = 1};
int job_agent;

static const struct launcher *launcher; /* NULL in a singleton */
static bool has_sought_launcher;

long launcher_environment_number(const char *name) {
    const char *text = getenv(name);
    return text && *text ? strtol(text, NULL, 10) : -1;
}

/* On the launcher's pipe stdio would keep whole blocks, which are lost if the job is ended. A
 * buffer size that the program chose is respected. */
static void flush_output_by_line(void) {
    struct stat output;
    if (fstat(STDOUT_FILENO, &output) || !S_ISFIFO(output.st_mode)) return;
    size_t buffer_size = __fbufsize(stdout);
    if (buffer_size != 0 && buffer_size != (size_t)output.st_blksize) return;
    setvbuf(stdout, NULL, _IOLBF, 0);
    fflush(stdout);
}

static int become_singleton(int *memory_file) {
    cpu_set_t allowed;
    if (!sched_getaffinity(0, sizeof allowed, &allowed))
        job.slot_count = (int)quota_limit_cpus(CPU_COUNT(&allowed));
    if (getrandom(&job.key, sizeof job.key, GRND_NONBLOCK) < 0)
        job.key = (uint64_t)clock_nanoseconds();
    return node_memory_create((struct job_layout){.size = 1}, memory_file);
}

/* Tutti's mpiexec comes first, because it may itself be another launcher's task. */
static void find_launcher(void) {
    has_sought_launcher = true;
    if (launcher_own.is_present())
        launcher = &launcher_own;
    else if (launcher_foreign.is_present())
        launcher = &launcher_foreign;
}

/* If the program has closed a standard stream, its output must not land in this file. */
static int keep_memory_file(int file) {
    node_memory_file = file;
    if (file > STDERR_FILENO) return MPI_SUCCESS;
    node_memory_file = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int cause = errno;
    close(file);
    if (node_memory_file >= 0) return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER, "cannot keep shared memory open: %s", strerror(cause));
}

int job_attach(int memory_file) {
    int error = node_memory_map(memory_file, &node_memory);
    error = keep_memory_file(memory_file) ?: error;
    if (error) return error;
    job.survives_deaths = node_memory->survives_deaths;
    job.host_count = node_memory->host_count;
    job.local_count = node_memory->local_count;
    job.self = &node_memory->ranks[job.rank];
    job.self->pid = getpid();
    hardware_note_home();
    return processes_init();
}

int job_join(void) {
    int memory_file = -1;
    find_launcher();
    int error = launcher ? launcher->join(&memory_file) : MPI_SUCCESS;
    if (!error && memory_file < 0) {
        launcher = NULL;
        error = become_singleton(&memory_file);
    }
    if (error) return error;
    if (launcher) flush_output_by_line();
    error = job_attach(memory_file);
    if (error) return error;
    if (launcher || getrandom(node_memory->secret, sizeof node_memory->secret, 0) > 0)
        return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER, "the system gives no random numbers for the job's secret");
}

int job_publish_address(void) { return launcher->publish_address(); }

int job_fetch_address(int rank) { return launcher->fetch_address(rank); }

void job_fence_begin(void) { launcher->fence_begin(); }
bool job_fence_is_over(void) { return launcher->fence_is_over(); }

void job_watch(void) {
    if (launcher && launcher->watch) launcher->watch();
}

void job_note_death(int rank) {
    if (launcher->note_death) launcher->note_death(rank);
}

bool job_is_foreign(void) { return launcher == &launcher_foreign; }

void job_report_spawned_failure(int exit_code) {
    if (launcher && launcher->report_spawned_failure) launcher->report_spawned_failure(exit_code);
}

void job_answer(const struct probe_answer *answer) { launcher->answer(answer); }
bool job_has_launcher(void) { return launcher; }

bool job_post_notice(const struct failure_notice *notice) {
    if (!launcher || !launcher->post_notice) return false;
    launcher->post_notice(notice);
    return true;
}

void job_note_scratch_file(const char *path) {
    if (launcher && launcher->note_scratch_file) launcher->note_scratch_file(path);
}

void job_report_leftovers(const char *description) {
    if (launcher && launcher->report_leftovers && launcher->report_leftovers(description)) return;
    if (!atomic_exchange(&node_memory->has_reported_leftovers, true))
        dprintf(STDERR_FILENO, BOOTSTRAP_LEFTOVERS_LINE, job.rank, description, "");
}

bool job_report_finding(const struct finding *finding) {
    return launcher && launcher->report_finding && launcher->report_finding(finding);
}

void job_leave(void) {
    if (launcher) launcher->leave();
}

void job_resume(void) {
    if (launcher && launcher->resume) launcher->resume();
}

void job_rest(void) {
    if (launcher && launcher->rest) launcher->rest();
}

void job_abort(int exit_code, const char *message) {
    if (!has_sought_launcher) {
        find_launcher();
        if (launcher == &launcher_own) launcher->join(&(int){-1}); /* it hears only its ranks */
    }
    flush_output();
    if (!launcher || !launcher->abort(exit_code, message))
        dprintf(STDERR_FILENO, "tutti: %s\n", message);
    _exit(bootstrap_exit_status(exit_code));
}

void job_fail(int error) { job_abort(error_class_of(error), error_message(error)); }

void job_let_others_explain(void) {
    nanosleep(&(struct timespec){.tv_nsec = EXPLAINING_TIME}, NULL);
}

static _Noreturn void abort_for_dynamic(const struct dynamic_process *dynamic, const char *call) {
    if (process_stage(dynamic->process.number) == STAGE_GONE) job_let_others_explain();
    char message[320];
    snprintf(message, sizeof message,
             "rank %d of a connected job, on host %.60s, has %s, but this rank is still waiting "
             "for it in %s",
             (int)dynamic->record.identity.rank, dynamic->record.host_name,
             process_stage(dynamic->process.number) == STAGE_GONE
                 ? "ended without calling MPI_Finalize"
                 : "called MPI_Finalize",
             call);
    job_abort(EXIT_FAILURE, message);
}

void job_abort_abandoned(int rank, const struct probe_answer *wait) {
    const char *call = *wait->site.call ? wait->site.call : "an MPI call";
    if (dynamic_process_of(rank)) abort_for_dynamic(dynamic_process_of(rank), call);
    flush_output();
    if (launcher && launcher->abandon && launcher->abandon(rank, wait)) _exit(EXIT_FAILURE);
    char message[128];
    snprintf(message, sizeof message, "rank %d waits for rank %d, which has ended, in %s", job.rank,
             rank, call);
    job_abort(EXIT_FAILURE, message);
}
