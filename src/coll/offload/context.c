/* Opening and closing UCC, on all ranks or none. */
#include "coll/offload/context.h"

#include "base/error.h"
#include "coll/coll.h"
#include "coll/state.h"
#include "core/progress.h"

#include <stdio.h>
#include <unistd.h>

bool offload_is_named;
struct offload_context offload_context = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* All ranks, apart from what the program may do to MPI_COMM_WORLD. */
static struct comm *everyone;
static struct request *exchange;
static bool is_opening;
static int failed_rank = -1; /* the lowest on which opening has failed */

int offload_vote(struct comm *comm, MPI_Op op, uint64_t *words, int count) {
    struct buffer data = {words, count, handle_lookup((handle_t)MPI_UINT64_T, HANDLE_DATATYPE)};
    struct coll_call call = {COLL_ALLREDUCE, .in_place = true, .send.first = data,
                             .receive.first = data};
    struct request *request;
    return reduction_init(&call.reduction, handle_lookup((handle_t)op, HANDLE_OP), data.type)
        ?: coll_start(comm, &call, &request) ?: request_finish(request, MPI_STATUS_IGNORE);
}

/* A rank on which opening fails leaves UCC early, while the others are about to wait for it in an
 * exchange. So a vote precedes each, and one follows the last. */
static int agree_to_go_on(bool has_failed) {
    if (failed_rank >= 0) return MPI_SUCCESS;
    uint64_t lowest = has_failed ? (uint64_t)job.rank : UINT64_MAX;
    int error = offload_vote(everyone, MPI_MIN, &lowest, 1);
    if (!error && lowest != UINT64_MAX) failed_rank = (int)lowest;
    return error;
}

static int start_exchange(void *input, void *output, int64_t bytes) {
    int error = is_opening ? agree_to_go_on(false) : MPI_SUCCESS;
    if (error || failed_rank >= 0) return error ? error : MPI_ERR_OTHER;
    struct coll_call call = {COLL_ALLGATHER, .send.first = buffer_of_bytes(input, bytes),
                             .receive.first = buffer_of_bytes(output, bytes)};
    return coll_start(everyone, &call, &exchange);
}

/* UCC polls its own network between these calls. */
static int test_exchange(void) {
    static struct waiter waiter;
    if (request_glance(exchange).state != REQUEST_COMPLETE) {
        offload_keep_alert();
        progress_or_pause(&waiter, PROCESS_UNKNOWN);
        return LIBRARY_PENDING;
    }
    waiter_reset(&waiter);
    return request_finish(exchange, MPI_STATUS_IGNORE);
}

static void announce_failure(int cause) {
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    tables_lock();
    dprintf(STDERR_FILENO, "tutti: the rules for offload are passed over: rank %d on %s: %s\n",
            job.rank, host, error_message(cause));
    tables_unlock();
}

static int load(const struct library **library) {
    if (job.survives_deaths) return error_new(MPI_ERR_OTHER, "UCC does not survive a rank's death");
    return library_load(library) ?: offload_begin_polling();
}

static int open_everywhere(bool has_threads) {
    static const struct library_exchange calls = {start_exchange, test_exchange};
    const struct library *library = NULL;
    int cause = load(&library), error = agree_to_go_on(cause);
    if (!error && !cause && failed_rank < 0) {
        is_opening = true;
        cause = library->open(has_threads, &calls);
        is_opening = false;
        error = agree_to_go_on(cause);
        if (failed_rank >= 0) library->close();
    }
    if (failed_rank == job.rank) announce_failure(cause);
    if (!error && failed_rank < 0) offload_context.library = library;
    return error;
}

static int duplicate_world(void) {
    uint64_t context = job.rank == 0 ? comm_pick_context() : 0;
    int error = offload_vote(&comm_world, MPI_BOR, &context, 1)
                    ?: comm_allocate(&comm_world, comm_world.group, comm_world.group, &everyone);
    if (!error) comm_set_context(everyone, context);
    return error;
}

int offload_open(bool has_threads) {
    if (!offload_is_named) return MPI_SUCCESS;
    int error = coll_state_of(&comm_world) ? MPI_SUCCESS : coll_state_create(&comm_world);
    if (error || !coll_state_spans_hosts(coll_state_of(&comm_world))) return error;
    error = duplicate_world() ?: open_everywhere(has_threads);
    return error || !offload_context.library ? error : offload_form(&comm_world);
}

/* UCC cannot take back a collective, so it stays open if any rank has left one unfinished. */
static bool all_are_done(void) {
    uint64_t unfinished = (uint64_t)offload_context.parcel_count;
    return !offload_vote(everyone, MPI_BOR, &unfinished, 1) && !unfinished;
}

void offload_close(void) {
    if (!everyone) return;
    const struct library *library = offload_context.library;
    if (library && all_are_done()) {
        offload_context.library = NULL;
        for (int number = 0; number < TEAM_LIMIT; number++) {
            struct offload_team *team = offload_context.teams[number];
            if (team && team->handle) library->destroy_team(team->handle);
            if (team) team->handle = NULL;
        }
        library->close();
    }
    offload_end_polling();
    object_release(everyone);
    everyone = NULL;
}
