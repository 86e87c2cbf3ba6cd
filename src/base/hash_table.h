/* A hash table whose nodes live inside the listed objects. It starts zeroed, and a few nodes take
 * no memory. Without memory for more buckets, it is only slower. */
#pragma once

#include "base/basics.h"

struct hash_node {
    struct hash_node *next;
    uint64_t key;
};

struct hash_table {
    union {
        struct hash_node *only_bucket, **buckets;
    };
    int32_t count, bits; /* the second gives the number of buckets */
};

struct hash_node *hash_find(const struct hash_table *table, uint64_t key);

void hash_insert(struct hash_table *table, struct hash_node *node);

/* Does nothing if the node is not there. */
void hash_remove(struct hash_table *table, struct hash_node *node);
