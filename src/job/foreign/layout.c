#include "job/foreign/layout.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/kernel_text.h"
#include "job/foreign/deadline.h"
#include "job/foreign/store.h"
#include "job/job.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#define HOST_KEY "tutti-host"
#define PREVIOUS_KEY "tutti-previous"

static bool skip(const char **text, const char *word) {
    if (strncmp(*text, word, strlen(word)) != 0) return false;
    *text += strlen(word);
    return true;
}

static bool take_number(const char **text, int64_t *number) {
    char *end;
    *number = strtol(*text, &end, 10);
    bool is_valid = end != *text && *number >= 0 && *number <= INT32_MAX;
    *text = end;
    return is_valid;
}

/* So many hosts, numbered from `first`, with `each` ranks on every one. */
struct block {
    int64_t first, hosts, each;
};

/* Leaves the text alone unless a block follows. */
static bool take_block(const char **text, struct block *block) {
    const char *rest = *text;
    if (!(skip(&rest, ",(") && take_number(&rest, &block->first) && skip(&rest, ",") &&
          take_number(&rest, &block->hosts) && skip(&rest, ",") &&
          take_number(&rest, &block->each) && skip(&rest, ")")))
        return false;
    *text = rest;
    return true;
}

/* After how many ranks the map repeats, or 0 if the text is none. Moves on to its blocks. */
static int find_period(const char **text, int size) {
    if (!skip(text, "(vector")) return 0;
    const char *rest = *text;
    int64_t period = 0;
    for (struct block block; take_block(&rest, &block);)
        period = min64(period + block.hosts * block.each, size);
    return skip(&rest, ")") ? (int)period : 0;
}

bool layout_parse_mapping(const char *text, int size, uint64_t *labels) {
    int period = find_period(&text, size), rank = 0;
    if (!period) return false;
    for (struct block block; take_block(&text, &block);)
        for (int64_t i = 0; i < block.hosts * block.each && rank < period; i++)
            labels[rank++] = (uint64_t)(block.first + i / block.each);
    for (; rank < size; rank++) labels[rank] = labels[rank - period];
    return true;
}

/* The host of the rank at `place` within the map's period. */
static int64_t host_in_blocks(const char *text, int64_t place) {
    for (struct block block; take_block(&text, &block); place -= block.hosts * block.each)
        if (block.each && place < block.hosts * block.each) return block.first + place / block.each;
    return -1;
}

int layout_leader_in_mapping(const char *text, int size, int rank) {
    int period = find_period(&text, size);
    if (!period) return LEADER_UNKNOWN;
    int64_t host = host_in_blocks(text, rank % period), start = 0;
    for (struct block block; take_block(&text, &block); start += block.hosts * block.each)
        if (block.each && host >= block.first && host < block.first + block.hosts)
            return (int)(start + (host - block.first) * block.each);
    return LEADER_UNKNOWN;
}

int layout_parse_peers(const char *text, int size, int *leader, uint64_t *labels) {
    const char *rest = text;
    int64_t rank, lowest = size;
    int count = 0;
    *leader = LEADER_UNKNOWN;
    do {
        if (!take_number(&rest, &rank) || rank >= size) return 0;
        lowest = min64(lowest, rank);
        count++;
    } while (skip(&rest, ","));
    if (*rest) return 0;
    *leader = (int)lowest;
    for (; labels && take_number(&text, &rank); skip(&text, ","))
        labels[rank] = 1 + (uint64_t)lowest;
    return count;
}

/* Containers share a kernel, and machines cloned from one image may share a name. */
static uint64_t own_label(void) {
    struct utsname system;
    uname(&system);
    struct kernel_text text;
    return hash_text(hash_text(0, system.nodename),
                     kernel_text_read(&text, "/proc/sys/kernel/random/boot_id"));
}

static int get_label(int rank, uint64_t *label) {
    return store_get(rank, HOST_KEY, label, sizeof *label);
}

/* Each rank looks back only as far as the previous one of its host, and publishes which that is. A
 * leader finds none, and so publishes its own rank. */
static int exchange_labels(struct layout *layout) {
    uint64_t own = own_label();
    int error = store_put(HOST_KEY, &own, sizeof own)
                    ?: store->fence(deadline_from_now()) ?: get_label(job.rank, &own);
    uint64_t other = ~own;
    int rank = job.rank;
    while (!error && other != own && rank > 0) error = get_label(--rank, &other);
    *layout = (struct layout){other == own ? rank : job.rank, .is_exchanged = true};
    return error ?: store_put(PREVIOUS_KEY, &layout->earlier, sizeof layout->earlier);
}

/* The hosts' labels gather at the front of `labels`. Each search starts where the last ended, so
 * it is short when ranks are dealt in blocks or in turn. */
static void number_hosts(uint64_t *labels, int32_t *host_of) {
    for (int rank = 0, count = 0, host = 0; rank < job.size; rank++) {
        int tried = 0;
        for (; tried < count && labels[host] != labels[rank]; tried++) host = (host + 1) % count;
        if (tried == count) labels[host = count++] = labels[rank];
        host_of[rank] = host;
    }
}

int layout_begin(struct layout *layout) {
    *layout = (struct layout){0};
    int error = store->find_leader(&layout->earlier);
    return error || layout->earlier != LEADER_UNKNOWN ? error : exchange_labels(layout);
}

int layout_find_leader(struct layout layout, int *leader) {
    int error = MPI_SUCCESS, earlier = layout.earlier;
    do {
        *leader = earlier;
        if (layout.is_exchanged) error = store_get(*leader, PREVIOUS_KEY, &earlier, sizeof earlier);
    } while (!error && earlier >= 0 && earlier < *leader);
    return error;
}

int layout_find_hosts(struct layout layout, int32_t *host_of) {
    uint64_t *labels = calloc((size_t)job.size, sizeof *labels);
    if (!labels) return error_no_memory("the job's layout");
    int error = layout.is_exchanged ? MPI_SUCCESS : store->label_hosts(labels);
    for (int rank = 0; layout.is_exchanged && !error && rank < job.size; rank++)
        error = get_label(rank, &labels[rank]);
    if (!error) number_hosts(labels, host_of);
    free(labels);
    return error;
}
