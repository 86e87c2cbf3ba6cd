/* Who this process is in its job, and its line to the launcher. */
#pragma once

#include "base/basics.h"

/* A rank of this job, or above those a process of another: see dynamic_process.h. */
typedef int64_t process_t;
enum { PROCESS_UNKNOWN = -1 };

extern struct job {
    int rank, size;
    int app_number;              /* which of mpiexec's colon-separated programs this is */
    uint64_t key;                /* random, and the same on every rank */
    bool crowded;                /* this host's ranks outnumber its usable cores */
    int slot_count;              /* MPI_UNIVERSE_SIZE; 0 if unknown */
    bool is_in_world;            /* this rank joined in MPI_Init, which may wait for others */
    bool survives_deaths;        /* mpiexec has --with-ft */
    int host_count, local_count; /* the second is of this host's ranks */
    struct node_rank *self;      /* what this rank shows to the others */
} job;

/* Fills in `job` and maps the node memory. Without a launcher, makes a job of one. */
int job_join(void);

/* The part of job_join that follows the launcher's. */
int job_attach(int memory_file);

/* The next four are for jobs that span hosts, and go through the launcher.
 *
 * A rank stores its own address (address.h) and calls this. Other launchers' protocols make it
 * wait for every rank, but Tutti's mpiexec does not. */
int job_publish_address(void);

/* For a rank of another host. Threads must take turns. The address is stored once the rank has
 * published it and it has arrived, when this rank's doorbell rings. */
int job_fetch_address(int rank);

/* A fence is over once every rank has begun it or gone, and this rank's doorbell then rings. */
void job_fence_begin(void);
bool job_fence_is_over(void);

/* Some launchers let a job run on without a dead rank, and then these end it. A rank that waits or
 * tests calls the first now and then. The network calls the second if it finds a rank dead. */
COLD void job_watch(void);
COLD void job_note_death(int rank);

/* Whether a launcher other than Tutti's mpiexec started the job. */
bool job_is_foreign(void);

/* Has Tutti's mpiexec, if it started this job, exit with the code of a spawned one. */
void job_report_spawned_failure(int exit_code);

/* The process of Tutti's mpiexec that started this rank; -1 if it is in another pid namespace, and
 * 0 if there is none. */
extern int job_agent;

struct probe_answer;

/* Sends mpiexec the answer to its question. */
void job_answer(const struct probe_answer *answer);

bool job_has_launcher(void);

/* Returns false if the launcher keeps no log of failure notices. */
struct failure_notice;
bool job_post_notice(const struct failure_notice *notice);

/* Has Tutti's mpiexec remove the file at the job's end, in case this rank is killed before it does
 * so itself. Only the latest 32 count. The path must be absolute, and never used again. */
void job_note_scratch_file(const char *path);

/* Has one line printed for the job, or under other launchers for each host. */
void job_report_leftovers(const char *description);

/* Returns false unless Tutti's mpiexec will print it, and fail. */
struct finding;
bool job_report_finding(const struct finding *finding);

/* Tells the launcher that this rank has finalized, so that its exit harms no one. */
void job_leave(void);

/* Takes that back, because a session follows MPI_Finalize. */
void job_resume(void);

/* This rank has closed its last session, and may end without job_leave. */
void job_rest(void);

/* Flushes the program's output and ends the whole job with one message, which the launcher starts
 * with this rank's number. Works before job_join and after job_leave too. */
_Noreturn void job_abort(int exit_code, const char *message);

/* The same for an error that no call is there to return, as when packets are handled. */
_Noreturn COLD void job_fail(int error);

static inline void job_require(int error) {
    if (unlikely(error)) job_fail(error);
}

/* Pauses for long enough that another job, which is failing, can say why. This job's end would kill
 * the mpiexec of one that it has spawned. */
void job_let_others_explain(void);

/* Ends the job because this rank waits for `rank`, which has exited or finalized. */
_Noreturn void job_abort_abandoned(int rank, const struct probe_answer *wait);
