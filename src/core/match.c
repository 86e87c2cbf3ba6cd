#include "core/match.h"

#include <stdlib.h>

/* Without memory for an index, or for a larger one, searches are only slower. */
enum { SHORT_SEARCH = 8, FIRST_BUCKET_COUNT = 64 };

static struct envelope with_wildcards(struct envelope envelope, int pattern) {
    if (pattern & PATTERN_ANY_SOURCE) envelope.source = MPI_ANY_SOURCE;
    if (pattern & PATTERN_ANY_TAG) envelope.tag = MPI_ANY_TAG;
    return envelope;
}

static struct envelope key_of(const struct match_index *index, const struct match_node *node) {
    const struct envelope *envelope = address_add(node, index->envelope_gap);
    return with_wildcards(*envelope, index->pattern);
}

static struct match_node **bucket_of(const struct match_index *index, struct envelope key) {
    uint64_t source_and_tag = (uint64_t)(uint32_t)key.source << 32 | (uint32_t)key.tag;
    uint64_t hash = (key.context * GOLDEN_RATIO + source_and_tag) * GOLDEN_RATIO;
    return &index->buckets[hash >> (64 - __builtin_ctzll(index->bucket_count))];
}

/* Where the oldest node of the key is linked, or would be. */
static struct match_node **index_find(const struct match_index *index, struct envelope key) {
    struct match_node **place = bucket_of(index, key);
    for (; *place; place = &(*place)->next_key) {
        struct envelope found = key_of(index, *place);
        if (found.context == key.context && found.source == key.source && found.tag == key.tag)
            break;
    }
    return place;
}

static bool index_resize(struct match_index *index, size_t bucket_count) {
    struct match_index old = *index;
    struct match_node **buckets = calloc(bucket_count, sizeof(struct match_node *));
    if (!buckets) return false;
    index->buckets = buckets;
    index->bucket_count = bucket_count;
    for (size_t i = 0; i < old.bucket_count; i++)
        for (struct match_node *node = old.buckets[i], *next; node; node = next) {
            struct match_node **bucket = bucket_of(index, key_of(index, node));
            next = node->next_key;
            node->next_key = *bucket;
            *bucket = node;
        }
    free(old.buckets);
    return true;
}

static void index_drop(struct match_index *index) {
    free(index->buckets);
    index->buckets = NULL;
    index->bucket_count = index->key_count = 0;
}

static void index_insert(struct match_index *index, struct match_node *node) {
    struct match_node **place = index_find(index, key_of(index, node));
    if (*place) {
        list_append(&(*place)->same_key, &node->same_key);
        return;
    }
    node->next_key = NULL;
    list_init(&node->same_key);
    *place = node;
    if (++index->key_count == index->bucket_count) index_resize(index, 4 * index->bucket_count);
}

static void index_remove(struct match_index *index, struct match_node *node) {
    struct match_node **place = index_find(index, key_of(index, node));
    if (*place == node && list_is_empty(&node->same_key)) {
        *place = node->next_key;
        index->key_count--;
    } else if (*place == node) {
        *place = CONTAINER_OF(node->same_key.next, struct match_node, same_key);
        (*place)->next_key = node->next_key;
    }
    list_remove(&node->same_key);
}

void posted_init(struct posted_queue *queue, int64_t *length) {
    *queue = (struct posted_queue){.length = length};
    list_init(&queue->order);
    queue->index.envelope_gap = (ptrdiff_t)offsetof(struct posted_receive, envelope) -
                                (ptrdiff_t)offsetof(struct posted_receive, node);
}

void posted_index(struct posted_queue *queue, struct posted_receive *receive) {
    receive->number = queue->numbered++;
    queue->indexed[envelope_pattern(receive->envelope)]++;
    index_insert(&queue->index, &receive->node);
}

void posted_unindex(struct posted_queue *queue, struct posted_receive *receive) {
    queue->indexed[envelope_pattern(receive->envelope)]--;
    index_remove(&queue->index, &receive->node);
    if (posted_is_empty(queue)) index_drop(&queue->index);
}

/* Receives are indexed with their wildcards, so a message has four keys to try. */
static struct posted_receive *posted_look_up(struct posted_queue *queue, struct envelope sent) {
    struct posted_receive *oldest = NULL;
    for (int pattern = 0; pattern < PATTERN_COUNT; pattern++) {
        if (!queue->indexed[pattern]) continue;
        struct match_node *node = *index_find(&queue->index, with_wildcards(sent, pattern));
        if (!node) continue;
        struct posted_receive *receive = CONTAINER_OF(node, struct posted_receive, node);
        if (!oldest || receive->number < oldest->number) oldest = receive;
    }
    return oldest;
}

static bool posted_build_index(struct posted_queue *queue) {
    if (!index_resize(&queue->index, FIRST_BUCKET_COUNT)) return false;
    LIST_FOR_EACH (link, &queue->order)
        posted_index(queue, CONTAINER_OF(link, struct posted_receive, order));
    return true;
}

struct posted_receive *posted_search(struct posted_queue *queue, struct envelope sent) {
    if (queue->index.buckets) return posted_look_up(queue, sent);
    int64_t searched = 0;
    LIST_FOR_EACH (link, &queue->order) {
        struct posted_receive *receive = CONTAINER_OF(link, struct posted_receive, order);
        if (envelope_matches(receive->envelope, sent)) return receive;
        if (++searched == SHORT_SEARCH && posted_build_index(queue))
            return posted_look_up(queue, sent);
    }
    return NULL;
}

void unexpected_init(struct unexpected_queue *queue, int64_t *length) {
    *queue = (struct unexpected_queue){.length = length};
    list_init(&queue->order);
    struct unexpected_message model;
    for (int pattern = 0; pattern < PATTERN_COUNT; pattern++) {
        queue->indexes[pattern].pattern = pattern;
        queue->indexes[pattern].envelope_gap =
            (char *)&model.envelope - (char *)&model.nodes[pattern];
    }
}

void unexpected_append(struct unexpected_queue *queue, struct unexpected_message *message) {
    list_append(&queue->order, &message->order);
    ++*queue->length;
    for (unsigned bits = queue->patterns_indexed; bits; bits &= bits - 1)
        index_insert(&queue->indexes[__builtin_ctz(bits)], &message->nodes[__builtin_ctz(bits)]);
}

void unexpected_remove(struct unexpected_queue *queue, struct unexpected_message *message) {
    list_remove(&message->order);
    bool is_empty = --*queue->length == 0;
    assert(is_empty == list_is_empty(&queue->order));
    for (unsigned bits = queue->patterns_indexed; bits; bits &= bits - 1) {
        int pattern = __builtin_ctz(bits);
        index_remove(&queue->indexes[pattern], &message->nodes[pattern]);
        if (is_empty) index_drop(&queue->indexes[pattern]);
    }
    if (is_empty) queue->patterns_indexed = 0;
}

/* Messages have one index for each pattern of wildcards that a receive has needed. */
static struct unexpected_message *unexpected_look_up(struct unexpected_queue *queue,
                                                     struct envelope wanted) {
    int pattern = envelope_pattern(wanted);
    struct match_node *node = *index_find(&queue->indexes[pattern], wanted);
    return node ? CONTAINER_OF(node - pattern, struct unexpected_message, nodes) : NULL;
}

static bool unexpected_build_index(struct unexpected_queue *queue, int pattern) {
    struct match_index *index = &queue->indexes[pattern];
    if (!index_resize(index, FIRST_BUCKET_COUNT)) return false;
    queue->patterns_indexed |= 1U << pattern;
    LIST_FOR_EACH (link, &queue->order)
        index_insert(index, &CONTAINER_OF(link, struct unexpected_message, order)->nodes[pattern]);
    return true;
}

struct unexpected_message *unexpected_search(struct unexpected_queue *queue,
                                             struct envelope wanted) {
    int pattern = envelope_pattern(wanted);
    if (queue->indexes[pattern].buckets) return unexpected_look_up(queue, wanted);
    int64_t searched = 0;
    LIST_FOR_EACH (link, &queue->order) {
        struct unexpected_message *message = CONTAINER_OF(link, struct unexpected_message, order);
        if (envelope_matches(wanted, message->envelope)) return message;
        if (++searched == SHORT_SEARCH && unexpected_build_index(queue, pattern))
            return unexpected_look_up(queue, wanted);
    }
    return NULL;
}
