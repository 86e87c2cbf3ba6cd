#include "rma/span_set.h"

#include "base/error.h"
#include "base/hash.h"
#include "job/job.h"

#include <string.h>

struct node {
    struct span span;
    int32_t children[2]; /* the first also links the free nodes */
};

static struct node *node_at(const struct mapping *nodes, int32_t number) {
    assert(number > 0 && (number + 1) * (int64_t)sizeof(struct node) <= nodes->bytes);
    return (struct node *)nodes->start + number;
}

static bool outranks(const struct node *node, const struct node *other) {
    return hash_number(hash_number(0, node->span.address), 0) >
           hash_number(hash_number(0, other->span.address), 0);
}

struct span span_set_find(const struct span_set *set, struct mapping *nodes, uint64_t address) {
    if (unlikely(nodes->bytes != set->region.bytes)) {
        region_unmap(nodes);
        job_require(region_map(set->region.offset, set->region.bytes, 1, nodes));
    }
    struct span found = {0};
    for (int32_t at = set->root; at;) {
        const struct node *node = node_at(nodes, at);
        bool is_before = span_end(node->span) <= address;
        if (!is_before) found = node->span;
        at = node->children[is_before];
    }
    return found;
}

int span_set_reserve(const struct span_set *set, const struct mapping *nodes,
                     struct mapping *larger) {
    if (set->free || (set->used + 2L) * (int64_t)sizeof(struct node) <= nodes->bytes)
        return MPI_SUCCESS;
    if (set->used > INT32_MAX / 4) return error_no_memory("so many attached regions");
    int error = region_create(max64(2 * nodes->bytes, 4L * KIB), 1, larger);
    if (!error && nodes->start) memcpy(larger->start, nodes->start, (size_t)nodes->bytes);
    return error;
}

void span_set_insert(struct span_set *set, const struct mapping *nodes, struct span span) {
    int32_t number = set->free ?: ++set->used, *link = &set->root;
    struct node *added = node_at(nodes, number);
    if (set->free) set->free = added->children[0];
    *added = (struct node){.span = span};
    for (struct node *node; *link && outranks(node = node_at(nodes, *link), added);)
        link = &node->children[span.address > node->span.address];
    /* The subtree that it displaces is split into its two children. */
    int32_t *ends[] = {&added->children[0], &added->children[1]};
    for (int32_t at = *link; at;) {
        int side = node_at(nodes, at)->span.address > span.address;
        *ends[side] = at;
        ends[side] = &node_at(nodes, at)->children[!side];
        at = *ends[side];
    }
    *ends[0] = *ends[1] = 0;
    *link = number;
}

bool span_set_erase(struct span_set *set, const struct mapping *nodes, uint64_t address) {
    int32_t *link = &set->root;
    for (struct node *node; *link && (node = node_at(nodes, *link))->span.address != address;)
        link = &node->children[address > node->span.address];
    int32_t number = *link;
    if (!number) return false;
    int32_t *rest = node_at(nodes, number)->children;
    while (rest[0] && rest[1]) {
        int side = outranks(node_at(nodes, rest[1]), node_at(nodes, rest[0]));
        *link = rest[side];
        link = &node_at(nodes, rest[side])->children[!side];
        rest[side] = *link;
    }
    *link = rest[0] ?: rest[1];
    rest[0] = set->free;
    set->free = number;
    return true;
}
