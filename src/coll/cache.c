#include "coll/cache.h"

#include "core/topology.h"

#include <stdlib.h>
#include <string.h>

enum { CACHE_BITS = 7, STEP_LIMIT = 512, KEY_LIMIT = 288 };

/* Everything in a spec, spelt out. */
struct key {
    int length; /* past the limit if the spec is too long to remember */
    int64_t words[KEY_LIMIT];
};

static struct entry {
    struct schedule *schedule;
    int length;
    int64_t *words;
} entries[1 << CACHE_BITS];

static void add(struct key *key, int64_t word) {
    if (key->length < KEY_LIMIT) key->words[key->length] = word;
    key->length++;
}

static void add_pair(struct key *key, int high, int low) {
    add(key, (int64_t)((uint64_t)high << 32 | (uint32_t)low));
}

static void add_side(struct key *key, const struct pieces *side) {
    add_pair(key, side->count, side->offsets != NULL);
    add(key, side->whole.bytes);
    for (int i = 1; side->offsets && i < side->count; i++) add(key, side->offsets[i]);
}

static void add_ranks(struct key *key, const int *ranks, int count) {
    add(key, count);
    for (int i = 0; i < count; i++) add(key, ranks[i]);
}

static void spell_out(struct key *key, const struct schedule_spec *spec,
                      uint64_t hierarchy_serial) {
    key->length = 0;
    add_pair(key, spec->kind, spec->in_place);
    add_pair(key, spec->rank, spec->size);
    add_pair(key, spec->root, spec->remote_size);
    add_pair(key, spec->choice.radix, spec->choice.leaders);
    add(key, (intptr_t)spec->choice.algorithm);
    add(key, (int64_t)hierarchy_serial);
    add(key, spec->unit);
    add_side(key, &spec->send);
    add_side(key, &spec->receive);
    if (!spec->topology) return;
    add(key, spec->topology->kind);
    add_ranks(key, spec->topology->sources, spec->topology->source_count);
    add_ranks(key, spec->topology->destinations, spec->topology->destination_count);
}

static struct entry *entry_for(const struct key *key) {
    uint64_t hash = 0;
    for (int i = 0; i < key->length; i++)
        hash = ((hash ^ hash >> 32) + (uint64_t)key->words[i]) * GOLDEN_RATIO;
    return &entries[hash >> (64 - CACHE_BITS)];
}

static void replace(struct entry *entry, struct entry successor) {
    tables_lock();
    struct entry old = *entry;
    *entry = successor;
    tables_unlock();
    object_release(old.schedule);
    free(old.words);
}

int cache_build(const struct schedule_spec *spec, uint64_t hierarchy_serial,
                struct schedule **schedule) {
    struct key key;
    spell_out(&key, spec, hierarchy_serial);
    if (key.length > KEY_LIMIT) return spec_build(spec, schedule);
    struct entry *entry = entry_for(&key);
    size_t key_bytes = (size_t)key.length * sizeof *key.words;
    tables_lock();
    bool is_known = entry->length == key.length && !memcmp(entry->words, key.words, key_bytes);
    if (is_known) *schedule = object_retain(entry->schedule);
    tables_unlock();
    if (is_known) return MPI_SUCCESS;

    int error = spec_build(spec, schedule);
    int64_t *words = !error && (*schedule)->step_count <= STEP_LIMIT ? malloc(key_bytes) : NULL;
    if (!words) return error;
    memcpy(words, key.words, key_bytes);
    replace(entry, (struct entry){object_retain(*schedule), key.length, words});
    return MPI_SUCCESS;
}

void cache_clear(void) {
    for (size_t i = 0; i < ARRAY_LENGTH(entries); i++) replace(&entries[i], (struct entry){0});
}
