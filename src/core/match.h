/* Finding a message's receive, or a receive's message, in constant time however many wait. */
#pragma once

#include "base/list.h"

#include <mpi.h>

struct envelope {
    uint64_t context;
    int32_t source, tag; /* a receive's may be wildcards */
};

/* Which fields of a receive's envelope are wildcards, as bits. */
enum { PATTERN_ANY_SOURCE = 1, PATTERN_ANY_TAG = 2, PATTERN_COUNT = 4 };

static inline int envelope_pattern(struct envelope wanted) {
    return (wanted.source == MPI_ANY_SOURCE ? PATTERN_ANY_SOURCE : 0) |
           (wanted.tag == MPI_ANY_TAG ? PATTERN_ANY_TAG : 0);
}

static inline bool envelope_matches(struct envelope wanted, struct envelope sent) {
    return wanted.context == sent.context &&
           (wanted.source == sent.source || wanted.source == MPI_ANY_SOURCE) &&
           (wanted.tag == sent.tag || wanted.tag == MPI_ANY_TAG);
}

/* Both queues are lists in arrival order, and most searches end in the first few entries. A search
 * that does not builds a hash index, which lasts until the queue is next empty. */

struct match_node {
    struct match_node *next_key; /* in the bucket; only the oldest node of each key is there */
    struct list same_key;
};

struct match_index {
    struct match_node **buckets; /* NULL while there is no index */
    size_t bucket_count, key_count;
    int pattern;            /* the fields that the index disregards */
    ptrdiff_t envelope_gap; /* from a node to its entry's envelope */
};

struct posted_receive {
    struct list order;
    struct envelope envelope;
    uint64_t number; /* orders receives whose envelopes differ in wildcards */
    struct match_node node;
};

struct posted_queue {
    struct list order;
    int64_t *length; /* which `tutti status` reads */
    struct match_index index;
    uint64_t numbered;
    int64_t indexed[PATTERN_COUNT];
};

struct unexpected_message {
    struct list order;
    struct envelope envelope;
    struct match_node nodes[PATTERN_COUNT];
};

struct unexpected_queue {
    struct list order;
    int64_t *length; /* which `tutti status` reads */
    struct match_index indexes[PATTERN_COUNT];
    unsigned patterns_indexed; /* as bits */
};

void posted_init(struct posted_queue *queue, int64_t *length);
void posted_index(struct posted_queue *queue, struct posted_receive *receive);
void posted_unindex(struct posted_queue *queue, struct posted_receive *receive);
struct posted_receive *posted_search(struct posted_queue *queue, struct envelope sent);

static inline bool posted_is_empty(const struct posted_queue *queue) {
    return list_is_empty(&queue->order);
}

static inline void posted_append(struct posted_queue *queue, struct posted_receive *receive) {
    list_append(&queue->order, &receive->order);
    ++*queue->length;
    if (unlikely(queue->index.buckets)) posted_index(queue, receive);
}

static inline void posted_remove(struct posted_queue *queue, struct posted_receive *receive) {
    list_remove(&receive->order);
    --*queue->length;
    if (unlikely(queue->index.buckets)) posted_unindex(queue, receive);
}

/* The oldest receive that matches, or NULL. */
static inline struct posted_receive *posted_find(struct posted_queue *queue, struct envelope sent) {
    if (posted_is_empty(queue)) return NULL;
    struct posted_receive *oldest = CONTAINER_OF(queue->order.next, struct posted_receive, order);
    return likely(envelope_matches(oldest->envelope, sent)) ? oldest : posted_search(queue, sent);
}

void unexpected_init(struct unexpected_queue *queue, int64_t *length);
void unexpected_append(struct unexpected_queue *queue, struct unexpected_message *message);
void unexpected_remove(struct unexpected_queue *queue, struct unexpected_message *message);
struct unexpected_message *unexpected_search(struct unexpected_queue *queue,
                                             struct envelope wanted);

/* The oldest message that matches, or NULL. */
static inline struct unexpected_message *unexpected_find(struct unexpected_queue *queue,
                                                         struct envelope wanted) {
    return list_is_empty(&queue->order) ? NULL : unexpected_search(queue, wanted);
}
