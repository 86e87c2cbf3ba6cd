/* PMIx, which Open MPI's mpirun and Slurm's pmix plugin offer. Its wire format is private, so this
 * opens its client library, and uses only calls and structures that versions 2 to 5 share. */
#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "job/foreign/deadline.h"
#include "job/foreign/layout.h"
#include "job/foreign/store.h"
#include "job/job.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pmix.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "libpmix.so.2"
#define PEERS_KEY "tutti-peers"
#define CALLS(X) X(Init) X(Finalize) X(Abort) X(Put) X(Commit) X(Fence_nb) X(Get) X(Error_string)

#define AS_MEMBER(name) __typeof__(PMIx_##name) *name;
static struct { CALLS(AS_MEMBER) } pmix;

static pmix_proc_t self;

static sem_t fence_end;
static pmix_status_t fence_status;
static pthread_t fence_caller;
static bool has_counted_thread; /* the library's, which must not pass for one that could call MPI */

static bool is_offered(void) { return getenv("PMIX_NAMESPACE") && getenv("PMIX_RANK"); }

/* Open MPI 5 tells where its libraries are, and may have the only PMIx on the machine. */
static void *open_library(void) {
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    const char *folder = getenv("OMPI_LIBDIR_LOC");
    if (library || !folder) return library;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" LIBRARY, folder);
    return dlopen(path, RTLD_LAZY);
}

#define AS_LOOK_UP(name) &&(pmix.name = dlsym(library, "PMIx_" #name))
static int load(void) {
    void *library = open_library();
    if (library CALLS(AS_LOOK_UP)) return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER,
                     "the launcher speaks PMIx, whose library cannot be opened (%.200s); add the "
                     "folder of " LIBRARY " to LD_LIBRARY_PATH, or use srun --mpi=pmi2 or Tutti's "
                     "mpiexec",
                     dlerror());
}

static int check(pmix_status_t status, const char *deed) {
    if (status == PMIX_SUCCESS) return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER, "cannot %s through PMIx: %s", deed, pmix.Error_string(status));
}

/* The library's thread inherits this mask, and so leaves the program's signals to its own. It also
 * sets a variable, which it needs only while it starts. */
static pmix_status_t start_client(void) {
    static const char variable[] = "PMIX_MCA_psec";
    bool was_set = getenv(variable);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pmix_status_t status = pmix.Init(&self, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!was_set) unsetenv(variable);
    return status;
}

static pmix_status_t fetch(pmix_rank_t rank, const char *key, bool is_optional,
                           pmix_value_t **value) {
    pmix_proc_t owner = self;
    owner.rank = rank;
    pmix_info_t optional = {PMIX_OPTIONAL, .value = {PMIX_BOOL, .data.flag = is_optional}};
    return pmix.Get(&owner, key, &optional, 1, value);
}

static pmix_status_t fetch_number(pmix_rank_t rank, const char *key, bool is_optional,
                                  int *number) {
    pmix_value_t *value;
    pmix_status_t status = fetch(rank, key, is_optional, &value);
    if (status != PMIX_SUCCESS) return status;
    *number = (int)value->data.uint32;
    free(value);
    return PMIX_SUCCESS;
}

/* The caller frees the text, which is NULL unless there is one. */
static pmix_status_t fetch_text(pmix_rank_t rank, const char *key, bool is_optional, char **text) {
    pmix_value_t *value;
    pmix_status_t status = fetch(rank, key, is_optional, &value);
    *text = NULL;
    if (status != PMIX_SUCCESS) return status;
    if (value->type == PMIX_STRING) *text = value->data.string;
    free(value);
    return PMIX_SUCCESS;
}

static int greet(void) {
    int error = load();
    if (!error) error = check(start_client(), "reach the launcher");
    if (error) return error;
    sem_init(&fence_end, 0, 0);
    job.rank = (int)self.rank;
    fetch_number(self.rank, PMIX_APPNUM, true, &job.app_number);
    return check(fetch_number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, false, &job.size),
                 "learn the job's size");
}

static int put(const char *key, const char *text) {
    pmix_value_t value = {PMIX_STRING, .data.string = (char *)text};
    pmix_status_t status = pmix.Put(PMIX_GLOBAL, key, &value);
    return check(status == PMIX_SUCCESS ? pmix.Commit() : status, "publish a value");
}

static int get(int rank, const char *key, char text[STORE_TEXT_LIMIT]) {
    char *found;
    pmix_status_t status = fetch_text((pmix_rank_t)rank, key, false, &found);
    snprintf(text, STORE_TEXT_LIMIT, "%s", found ?: "");
    free(found);
    return status == PMIX_ERR_NOT_FOUND ? MPI_SUCCESS : check(status, "read another rank's value");
}

static void note_fence_end(pmix_status_t status, void *unused) {
    (void)unused;
    if (!has_counted_thread && !pthread_equal(pthread_self(), fence_caller)) {
        has_counted_thread = true;
        thread_count_as_ours(1);
    }
    fence_status = status;
    sem_post(&fence_end);
}

/* Collecting brings all values to this host's server, so that no get depends on another host. Even
 * with nothing to collect it is needed: under Slurm, a fence without it may end too early. */
static int fence(int64_t deadline) {
    static pmix_info_t collect = {PMIX_COLLECT_DATA, .value = {PMIX_BOOL, .data.flag = true}};
    fence_caller = pthread_self();
    pmix_status_t status = pmix.Fence_nb(NULL, 0, &collect, 1, note_fence_end, NULL);
    if (status == PMIX_OPERATION_SUCCEEDED) return MPI_SUCCESS;
    if (status == PMIX_SUCCESS) {
        /* The semaphore's clock is the calendar's, which may be set meanwhile. */
        while (sem_timedwait(&fence_end, &(struct timespec){.tv_sec = time(NULL) + 1}))
            if (clock_nanoseconds() > deadline) return store_error_late();
        status = fence_status;
    }
    return check(status, "wait for the other tasks");
}

static char *job_text(const char *key) {
    char *text;
    fetch_text(PMIX_RANK_WILDCARD, key, true, &text);
    return text;
}

/* Slurm has a map of the whole job. Other launchers list this host's ranks, and the leaders pass
 * those lists on to each other. */
static int find_leader(int *leader) {
    char *mapping = job_text(PMIX_ANL_MAP);
    *leader = layout_leader_in_mapping(mapping ?: "", job.size, job.rank);
    free(mapping);
    if (*leader != LEADER_UNKNOWN) return MPI_SUCCESS;
    char *peers = job_text(PMIX_LOCAL_PEERS);
    int count = layout_parse_peers(peers ?: "", job.size, leader, NULL);
    int error = *leader == job.rank ? put(PEERS_KEY, peers) : MPI_SUCCESS;
    free(peers);
    return error || !count || count == job.size ? error : fence(deadline_from_now());
}

static int label_host(int leader, uint64_t *labels) {
    char *peers;
    int lowest;
    int error = check(fetch_text((pmix_rank_t)leader, PEERS_KEY, false, &peers),
                      "learn which ranks share a host");
    layout_parse_peers(peers ?: "", job.size, &lowest, labels);
    free(peers);
    if (error || lowest == leader) return error;
    return error_new(MPI_ERR_OTHER, "PMIx does not list rank %d as the first of its host", leader);
}

static int label_hosts(uint64_t *labels) {
    char *mapping = job_text(PMIX_ANL_MAP);
    bool is_mapped = layout_parse_mapping(mapping ?: "", job.size, labels);
    free(mapping);
    int error = MPI_SUCCESS;
    for (int rank = 0; !is_mapped && !error && rank < job.size; rank++)
        if (!labels[rank]) error = label_host(rank, labels);
    return error;
}

static void disconnect(void) {
    if (has_counted_thread) thread_count_as_ours(-1);
    pmix.Finalize(NULL, 0);
}

static bool request_abort(int exit_status) {
    return pmix.Abort(exit_status, NULL, NULL, 0) == PMIX_SUCCESS;
}

const struct store store_pmix = {.is_offered = is_offered,
                                 .connect = greet,
                                 .find_leader = find_leader,
                                 .label_hosts = label_hosts,
                                 .put = put,
                                 .get = get,
                                 .fence = fence,
                                 .disconnect = disconnect,
                                 .abort = request_abort};
