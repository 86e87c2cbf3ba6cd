/* A set of disjoint spans, which one process changes and the host's others read. It is a treap in a
 * region that moves when it grows, so each process passes its own mapping, which is kept current.
 * Callers exclude each other. */
#pragma once

#include "job/memory/region.h"

struct span {
    uint64_t address;
    int64_t bytes;
};

static inline uint64_t span_end(struct span span) { return span.address + (uint64_t)span.bytes; }

/* Starts zeroed. Nodes are numbered from 1. */
struct span_set {
    struct extent region;
    int32_t root, used, free;
};

/* The first span that ends after the address, or an empty one. */
struct span span_set_find(const struct span_set *set, struct mapping *nodes, uint64_t address);

/* Makes room for one more in a new region, if need be. Readers may go on meanwhile, since the
 * caller then puts `larger` in place of the set's region and its own mapping. */
int span_set_reserve(const struct span_set *set, const struct mapping *nodes,
                     struct mapping *larger);

void span_set_insert(struct span_set *set, const struct mapping *nodes, struct span span);

/* False unless a span starts there. */
bool span_set_erase(struct span_set *set, const struct mapping *nodes, uint64_t address);
