#include "base/hash_table.h"

#include <stdlib.h>

/* The low half of a key is the slot of a handle, and those are dense, so neighbours stay together.
 */
static struct hash_node **bucket_of(struct hash_table *table, uint64_t key) {
    if (!table->bits) return &table->only_bucket;
    uint32_t slot = (uint32_t)key;
    return &table->buckets[(slot + (slot >> table->bits) * GOLDEN_RATIO) %
                           ((size_t)1 << table->bits)];
}

struct hash_node *hash_find(const struct hash_table *table, uint64_t key) {
    struct hash_node *node = *bucket_of((struct hash_table *)table, key);
    while (node && node->key != key) node = node->next;
    return node;
}

static void link_in(struct hash_table *table, struct hash_node *node) {
    struct hash_node **bucket = bucket_of(table, node->key);
    node->next = *bucket;
    *bucket = node;
}

static void grow(struct hash_table *table) {
    struct hash_table old = *table,
                      grown = {.count = old.count, .bits = old.bits ? old.bits + 2 : 6};
    if (!(grown.buckets = calloc((size_t)1 << grown.bits, sizeof(struct hash_node *)))) return;
    *table = grown;
    struct hash_node **buckets = old.bits ? old.buckets : &old.only_bucket;
    for (size_t i = 0; i < (size_t)1 << old.bits; i++)
        for (struct hash_node *node = buckets[i], *next; node; node = next)
            next = node->next, link_in(table, node);
    if (old.bits) free(buckets);
}

void hash_insert(struct hash_table *table, struct hash_node *node) {
    link_in(table, node);
    if (++table->count > max64(8, (int64_t)1 << table->bits)) grow(table);
}

void hash_remove(struct hash_table *table, struct hash_node *node) {
    struct hash_node **place = bucket_of(table, node->key);
    while (*place && *place != node) place = &(*place)->next;
    if (!*place) return;
    *place = node->next;
    if (--table->count || !table->bits) return;
    free(table->buckets);
    *table = (struct hash_table){0};
}
