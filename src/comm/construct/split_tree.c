#include "comm/construct/split_tree.h"

#include "base/error.h"
#include "core/failure.h"
#include "p2p/p2p.h"

#include <stdlib.h>

enum { RADIX = 4, MOST_CHILDREN = 16 * (RADIX - 1) };

/* After an error a rank goes on, and passes that on in place of its lists, so that no other waits
 * for ever. */
struct walk {
    struct comm *comm;
    int error;
};

/* Comes before each list. */
struct header {
    int count, error_class;
};

static void note(struct walk *walk, int error) { walk->error = walk->error ?: error; }

static struct split_runs allocate(struct walk *walk, int count) {
    struct split_runs list = {malloc(((size_t)count + 1) * sizeof *list.runs), 0};
    if (!list.runs) note(walk, error_no_memory("a split"));
    return list;
}

static void transfer(struct walk *walk, bool sends, int rank, void *data, int64_t bytes) {
    struct comm *comm = walk->comm;
    process_t peer = group_process(comm->group, rank);
    struct envelope envelope = {comm->context + CHANNEL_SPLIT, sends ? comm->rank : rank, 0};
    struct buffer buffer = buffer_of_bytes(data, bytes);
    struct request *request;
    lane_lock(comm->lane);
    int error =
        failure_check_together(comm, peer)
            ?: (sends ? p2p_post_send : p2p_post_receive)(&buffer, peer, envelope, comm, &request);
    lane_unlock(comm->lane);
    note(walk, error ?: request_finish(request, MPI_STATUS_IGNORE));
}

static void send_list(struct walk *walk, int rank, struct split_runs list) {
    struct header header = {list.count, MPI_SUCCESS};
    if (walk->error) header = (struct header){0, error_class_of(walk->error)};
    transfer(walk, true, rank, &header, sizeof header);
    if (header.count)
        transfer(walk, true, rank, list.runs, header.count * (int64_t)sizeof *list.runs);
}

static struct split_runs receive_list(struct walk *walk, int rank) {
    struct header header = {0};
    transfer(walk, false, rank, &header, sizeof header);
    if (header.error_class)
        note(walk, error_new(header.error_class, "the split failed on another rank"));
    struct split_runs list = allocate(walk, header.count);
    if (list.runs) list.count = header.count;
    if (header.count)
        transfer(walk, false, rank, list.runs, list.count * (int64_t)sizeof *list.runs);
    return list;
}

static bool has_steps(const struct split_run *run, int stride, int64_t key_step) {
    return run->count == 1 || (run->stride == stride && run->key_step == key_step);
}

static bool extend(struct split_run *run, const struct split_run *next) {
    if (run->color != next->color) return false;
    int stride = next->first - (run->first + (run->count - 1) * run->stride);
    int64_t key_step = next->key - (run->key + (run->count - 1) * run->key_step);
    if (!has_steps(run, stride, key_step) || !has_steps(next, stride, key_step)) return false;
    run->stride = stride;
    run->key_step = key_step;
    run->count += next->count;
    return true;
}

/* All ranks of `lower` are below those of `upper`. Frees the former. */
static struct split_runs merge(struct walk *walk, struct split_runs lower,
                               struct split_runs upper) {
    struct split_runs all = allocate(walk, lower.count + upper.count);
    for (int i = 0, j = 0; !walk->error && i + j < lower.count + upper.count;) {
        bool is_lower =
            j == upper.count || (i < lower.count && lower.runs[i].color <= upper.runs[j].color);
        const struct split_run *next = is_lower ? &lower.runs[i++] : &upper.runs[j++];
        if (!all.count || !extend(&all.runs[all.count - 1], next)) all.runs[all.count++] = *next;
    }
    free(lower.runs);
    return all;
}

/* The runs of `all` whose colors are among those of `wanted`. */
static struct split_runs filter(struct walk *walk, struct split_runs all,
                                struct split_runs wanted) {
    struct split_runs some = allocate(walk, all.count);
    for (int i = 0, j = 0; !walk->error && i < all.count && j < wanted.count;) {
        if (wanted.runs[j].color < all.runs[i].color)
            j++;
        else if (wanted.runs[j].color == all.runs[i++].color)
            some.runs[some.count++] = all.runs[i - 1];
    }
    return some;
}

/* In a k-nomial tree, each child's ranks follow those of the one before. Returns the parent, which
 * for the root is itself. */
static int find_relatives(const struct comm *comm, int *children, int *count) {
    for (int64_t stride = 1; stride < comm->size; stride *= RADIX) {
        int64_t offset = comm->rank % (stride * RADIX);
        if (offset) return (int)(comm->rank - offset);
        for (int i = 1; i < RADIX && comm->rank + i * stride < comm->size; i++)
            children[(*count)++] = (int)(comm->rank + i * stride);
    }
    return comm->rank;
}

int split_tree_exchange(struct comm *comm, struct split_run own, struct split_runs *result) {
    struct walk walk = {comm, MPI_SUCCESS};
    int children[MOST_CHILDREN], count = 0, parent = find_relatives(comm, children, &count);
    struct split_runs below[MOST_CHILDREN], alone = {&own, own.color >= 0};
    struct split_runs known = merge(&walk, (struct split_runs){0}, alone);
    for (int i = 0; i < count; i++) {
        below[i] = receive_list(&walk, children[i]);
        known = merge(&walk, known, below[i]);
    }
    if (parent != comm->rank) {
        send_list(&walk, parent, known);
        free(known.runs);
        known = receive_list(&walk, parent);
    }
    for (int i = count - 1; i >= 0; i--) {
        struct split_runs needed = filter(&walk, known, below[i]);
        send_list(&walk, children[i], needed);
        free(needed.runs);
        free(below[i].runs);
    }
    *result = filter(&walk, known, alone);
    free(known.runs);
    return walk.error;
}
