#include "io/collective.h"

#include "core/failure.h"
#include "io/agreement.h"
#include "p2p/p2p.h"

#include <stdlib.h>

/* On one host, runs of this length cost less in system calls than in an exchange. */
enum { LONG_RUN_ON_ONE_HOST = 64 * KIB };

/* What each rank tells the others first. */
struct claim {
    struct interval bounds; /* empty if it moves nothing */
    int64_t verdict;
    int64_t file_size; /* as it found it, for a read */
    bool has_short_runs, cannot_exchange;
};

static void push(struct collective *collective, int error, struct request *request) {
    collective_note(collective, agreement_check_taken_part(collective->transfer->file, error));
    if (error)
        collective->is_broken = true;
    else
        collective->posted[collective->posted_count++] = request;
}

void collective_start(struct collective *collective, const struct coll_call *call) {
    struct request *request = NULL;
    int error = coll_start(collective->request->comm, call, &request);
    push(collective, error, request);
}

void collective_send(struct collective *collective, struct buffer data, int rank, int tag) {
    struct request *request = NULL;
    int error = p2p_isend(&data, rank, tag, collective->request->comm, SEND_STANDARD, &request);
    push(collective, error, request);
}

void collective_receive(struct collective *collective, struct buffer data, int rank, int tag) {
    struct request *request = NULL;
    int error = p2p_ireceive(&data, rank, tag, collective->request->comm, &request);
    push(collective, error, request);
}

static void take_verdict(struct collective *collective) {
    collective->error =
        verdict_apply(collective->transfer->file, collective->verdict, collective->error);
}

void collective_conclude(struct collective *collective) {
    collective->verdict = verdict_of(collective->transfer->file, collective->error);
    struct coll_call call = agreement_call(COLL_ALLREDUCE, MPI_MAX, &collective->verdict, 1);
    collective_start(collective, &call);
    collective->request->peer = PROCESS_UNKNOWN; /* any one may be through, and gone, by now */
    collective->next = take_verdict;
}

static int compare_claims(const void *left, const void *right) {
    const struct claim *a = left, *b = right;
    return (a->bounds.start > b->bounds.start) - (a->bounds.start < b->bounds.start);
}

/* For claims in order. */
static bool exchange_pays(const struct claim *claims, int count) {
    bool interleave = false, has_short_runs = false;
    for (int i = 0; i < count; i++) {
        if (claims[i].cannot_exchange) return false;
        has_short_runs |= claims[i].has_short_runs;
        interleave |= i > 0 && claims[i].bounds.start < claims[i - 1].bounds.end;
    }
    return interleave && has_short_runs;
}

/* Aggregators read for others, who must know beforehand where the file ends. The last rank to
 * arrive has seen what any of them wrote before the call. */
static void stop_at_end_of_file(struct transfer *transfer, const struct claim *claims, int count) {
    int64_t size = 0;
    for (int i = 0; i < count; i++) size = max64(size, claims[i].file_size);
    transfer->positions.end =
        tiling_search(&transfer->file->view.tiling, transfer->positions, size);
}

static void choose_method(struct collective *collective) {
    struct transfer *transfer = collective->transfer;
    struct claim *claims = collective->claims;
    int count = collective->request->comm->size;
    for (int i = 0; i < count; i++)
        collective->verdict = max64(collective->verdict, claims[i].verdict);
    if (collective->verdict) return take_verdict(collective);
    qsort(claims, count, sizeof *claims, compare_claims);
    if (exchange_pays(claims, count)) {
        if (transfer->direction == READING) stop_at_end_of_file(transfer, claims, count);
        return rounds_begin(collective, claims[0].bounds.start);
    }
    collective_note(collective, transfer_alone(transfer));
    collective_conclude(collective);
}

static int make_claim(struct collective *collective, struct claim *claim) {
    struct transfer *transfer = collective->transfer;
    struct file *file = transfer->file;
    const struct tiling *tiling = &file->view.tiling;
    claim->cannot_exchange = file->is_atomic || !file->hints[HINT_BUFFERING] ||
                             !file->storage.is_regular ||
                             !tiling_rises(tiling, transfer->positions);
    if (claim->cannot_exchange) return MPI_SUCCESS;
    int error = file_flush_for_other_hosts(file);
    if (!error && transfer->direction == READING) error = file_get_size(file, &claim->file_size);
    if (error || transfer_bytes(transfer) == 0) return error;
    claim->bounds = tiling_bounds(tiling, transfer->positions);
    claim->has_short_runs =
        claim->bounds.end - claim->bounds.start > transfer_bytes(transfer) &&
        tiling->mean_run < (file->spans_hosts ? file_block_bytes(file) : LONG_RUN_ON_ONE_HOST);
    return MPI_SUCCESS;
}

static void share_claims(struct collective *collective) {
    const struct comm *comm = collective->request->comm;
    struct claim *own = &collective->claims[comm->rank];
    own->bounds = (struct interval){INT64_MAX, INT64_MAX};
    if (!collective->error) collective->error = make_claim(collective, own);
    if (!collective->error)
        collective->error = rounds_create(collective->transfer, &collective->rounds);
    own->verdict = verdict_of(collective->transfer->file, collective->error);
    collective_start(collective,
                     &(struct coll_call){
                         .kind = COLL_ALLGATHER,
                         .in_place = true,
                         .send.first = buffer_of_bytes(own, sizeof *own),
                         .receive.first = buffer_of_bytes(collective->claims, sizeof *own),
                     });
    collective->next = choose_method;
}

static void wake_first(struct file *file) {
    if (list_is_empty(&file->collectives)) return;
    lane_schedule(file->comm->lane,
                  &CONTAINER_OF(file->collectives.next, struct collective, link)->task);
}

/* A collective's request has its own use for `owner`, so this goes by the communicator. */
static void wake(struct request *posted) {
    wake_first(handle_lookup(posted->comm->owner, HANDLE_FILE));
}

/* Returns whether the next step may run. If not, the task runs again once that may have changed. */
static bool retire_posted(struct collective *collective) {
    for (; collective->posted_count > collective->left_pending; collective->posted_count--) {
        struct request *posted = collective->posted[collective->posted_count - 1];
        if (!request_is_complete(posted)) {
            if (collective->next != take_verdict) collective->request->peer = posted->peer;
            posted->on_complete = wake;
            return false;
        }
        collective_note(collective,
                        agreement_check_taken_part(collective->transfer->file, posted->error));
        if (error_is_failure(posted->error)) collective->is_broken = true;
        request_free(posted);
    }
    collective->left_pending = 0;
    return true;
}

static void destroy(struct collective *collective) {
    rounds_free(collective->rounds);
    free(collective->claims);
    free(collective->posted);
    free(collective);
}

static void finish(struct collective *collective) {
    struct request *request = collective->request;
    list_remove(&collective->link);
    wake_first(collective->transfer->file);
    /* What this host read ahead meanwhile may be out of date. */
    if (!collective->error && collective->transfer->direction == WRITING)
        collective->error = file_flush_for_other_hosts(collective->transfer->file);
    request->error = collective->error;
    if (collective->error) collective->transfer->done = 0; /* what reached the file is unknown */
    destroy(collective);
    request_complete(request);
}

static bool advance(struct task *task) {
    struct collective *collective = CONTAINER_OF(task, struct collective, task);
    while (retire_posted(collective)) {
        collective_step *step = collective->is_broken ? NULL : collective->next;
        collective->next = NULL;
        if (step) {
            step(collective);
        } else if (collective->posted_count == 0) {
            finish(collective);
            break;
        }
    }
    return true;
}

int transfer_together(struct transfer *transfer, int error, struct request *request) {
    struct file *file = transfer->file;
    struct collective *collective = malloc(sizeof *collective);
    if (!collective) return error_no_memory("a collective file access");
    *collective = (struct collective){
        .transfer = transfer,
        .request = request,
        .error = error,
        .next = share_claims,
        .posted = calloc(file->comm->size, 4 * sizeof(struct request *)),
        .claims = calloc(file->comm->size, sizeof(struct claim)),
    };
    if (!collective->posted || !collective->claims) {
        destroy(collective);
        return error_no_memory("a collective file access");
    }
    task_init(&collective->task, advance);
    lane_lock(file->comm->lane);
    bool is_first = list_is_empty(&file->collectives);
    list_append(&file->collectives, &collective->link);
    if (is_first) advance(&collective->task);
    lane_unlock(file->comm->lane);
    return MPI_SUCCESS;
}
