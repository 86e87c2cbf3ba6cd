#include "job/foreign/assembly.h"

#include "base/error.h"
#include "job/foreign/deadline.h"
#include "job/foreign/handover.h"
#include "job/foreign/layout.h"
#include "job/foreign/store.h"
#include "job/foreign/watcher.h"
#include "job/job.h"
#include "job/launch/bootstrap.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#define RECORD_KEY "tutti-record"

/* What each host's leader publishes. Rank 0's key, secret and invitation become the job's. */
struct record {
    struct bootstrap_version version; /* stays first in every release */
    uint64_t key, secret[2];
    struct watcher_invitation invitation;
    uint64_t socket_name;
};

static int read_record(int rank, struct record *record) {
    int error = store_get(rank, RECORD_KEY, record, sizeof *record);
    struct bootstrap_version own = bootstrap_version();
    if (error || !memcmp(&record->version, &own, sizeof own)) return error;
    if (!*record->version.text)
        return error_new(MPI_ERR_OTHER, "rank %d is not a Tutti program", rank);
    return error_new(MPI_ERR_OTHER, "this program uses Tutti %s, but rank %d uses Tutti %.40s",
                     own.text, rank, record->version.text);
}

/* Returns when all leaders' records can be read. */
static int meet(struct record *first) {
    int error = store->fence(deadline_from_now());
    if (!error) error = read_record(0, first);
    if (!error) job.key = first->key;
    return error;
}

static int make_memory(struct job_layout layout, const struct record *first, int *memory_file) {
    struct node_header *memory;
    int error = node_memory_create(layout, memory_file);
    if (!error) error = node_memory_map(*memory_file, &memory);
    if (error) return error;
    memcpy(memory->secret, first->secret, sizeof memory->secret);
    memory->is_profiled = first->invitation.is_profiled;
    memory->trace_capacity = divide_up(first->invitation.trace_capacity, job.size);
    node_memory_unmap(memory);
    return MPI_SUCCESS;
}

static int count_followers(struct job_layout layout) {
    int count = 0;
    for (int rank = job.rank + 1; rank < job.size; rank++)
        count += layout.host_of[rank] == layout.this_host;
    return count;
}

static bool spans_hosts(struct job_layout layout) { return count_followers(layout) + 1 < job.size; }

static int lead(struct job_layout layout, int *memory_file) {
    struct record own, first;
    if (getrandom(&own, sizeof own, 0) != sizeof own)
        return error_new(MPI_ERR_OTHER, "cannot draw the job's key: %s", strerror(errno));
    own.version = bootstrap_version();
    own.invitation = (struct watcher_invitation){0};
    int error = watcher_start(spans_hosts(layout), &own.invitation);
    if (error) return error;
    int listener = handover_listen(own.socket_name);
    if (listener < 0)
        return error_new(MPI_ERR_OTHER, "cannot open a socket for this host's ranks: %s",
                         strerror(errno));
    error = store_put(RECORD_KEY, &own, sizeof own);
    if (!error) error = meet(&first);
    if (!error) error = make_memory(layout, &first, memory_file);
    if (!error) error = handover_give(listener, count_followers(layout), *memory_file);
    if (!error) watcher_brief(&first.invitation, *memory_file, listener);
    close(listener);
    if (!error) watcher_join(handover_call_again(own.socket_name));
    return error;
}

static int follow(struct layout layout, int *memory_file) {
    struct record record;
    int leader = 0, error = meet(&record) ?: layout_find_leader(layout, &leader);
    if (!error && leader != 0) error = read_record(leader, &record);
    if (!error) error = handover_take(record.socket_name, leader, memory_file);
    if (!error) watcher_join(handover_call_again(record.socket_name));
    return error;
}

int assembly_join(int *memory_file) {
    struct layout layout;
    int error = layout_begin(&layout);
    if (error) return error;
    if (layout.earlier != job.rank) return follow(layout, memory_file);
    int32_t *host_of = calloc((size_t)job.size, sizeof *host_of);
    if (!host_of) return error_no_memory("the job's layout");
    error = layout_find_hosts(layout, host_of)
                ?: lead((struct job_layout){job.size, host_of, host_of[job.rank]}, memory_file);
    free(host_of);
    return error;
}
