/* The info hints of a file. A value that makes no sense is ignored, like an unknown key. */
#include "core/comm_hints.h"
#include "core/memory_kinds.h"
#include "io/agreement.h"
#include "job/machine/hardware.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { AGGREGATORS_PER_HOST = 4, DEFAULT_BLOCK = MIB, DEFAULT_BUFFER = 16 * MIB };
enum { STRIPE_LIMIT = 64 * MIB }; /* each aggregator holds a block in memory */

static const char *const keys[HINT_COUNT] = {
    [HINT_BUFFERING] = "collective_buffering",
    [HINT_BLOCK_SIZE] = "cb_block_size",
    [HINT_BUFFER_SIZE] = "cb_buffer_size",
    [HINT_NODES] = "cb_nodes",
};

static const char asserted_kinds_key[] = "mpi_assert_memory_alloc_kinds";

/* -1 unless the hint is a number in that base, with nothing but blanks around it. */
static int64_t read_number(const struct info *info, const char *key, int base) {
    const char *text = info_get(info, key) ?: "";
    char *end;
    int64_t number = strtoll(text, &end, base);
    return end > text && !end[strspn(end, " \t\r\n")] && number >= 0 ? number : -1;
}

struct candidate {
    int key, rank;
};

static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->rank - b->rank;
}

/* Each host's first rank, then each one's second, and so on. */
static int order_aggregators(struct file *file) {
    int size = file->comm->size;
    struct candidate *all = calloc(size, sizeof *all);
    file->aggregators = calloc(size, sizeof *file->aggregators);
    if (!all || !file->aggregators) {
        free(all);
        return error_no_memory("a file");
    }
    for (int rank = 0; rank < size; rank++)
        all[rank] =
            (struct candidate){hardware_host_of(group_process(file->comm->group, rank)), rank};
    qsort(all, size, sizeof *all, compare_candidates);
    file->spans_hosts = all[0].key != all[size - 1].key;
    for (int i = 0, host = all[0].key, turn = 0; i < size; i++, turn++) {
        if (all[i].key != host) turn = 0;
        host = all[i].key;
        all[i].key = turn;
        file->hints[HINT_NODES] += turn < AGGREGATORS_PER_HOST;
    }
    qsort(all, size, sizeof *all, compare_candidates);
    for (int i = 0; i < size; i++) file->aggregators[i] = all[i].rank;
    free(all);
    return MPI_SUCCESS;
}

int file_init_hints(struct file *file, const struct info *info) {
    int64_t permissions = read_number(info, "file_perm", 8);
    file->permissions = permissions <= 0777 ? (int)permissions : -1;
    file->hints[HINT_BUFFERING] = true;
    return order_aggregators(file);
}

/* Aggregators that wrote to one stripe would take its lock from each other. */
void file_follow_stripes(struct file *file, int64_t stripe_bytes) {
    file->stripe_bytes = stripe_bytes > 0 && stripe_bytes <= STRIPE_LIMIT ? stripe_bytes : 1;
    file->hints[HINT_BLOCK_SIZE] =
        divide_up(DEFAULT_BLOCK, file->stripe_bytes) * file->stripe_bytes;
    file->hints[HINT_BUFFER_SIZE] = max64(DEFAULT_BUFFER, file->hints[HINT_BLOCK_SIZE]);
}

/* The file's communicator judges and keeps this one. */
static int take_asserted_kinds(struct file *file, const struct info *info) {
    struct info_entry entry = {(char *)asserted_kinds_key,
                               (char *)info_get(info, asserted_kinds_key)};
    if (!entry.value) return MPI_SUCCESS;
    return comm_set_hints(file->comm, &(struct info){.count = 1, .entries = &entry});
}

int file_propose_hints(struct file *file, const struct info *info, int64_t hints[HINT_COUNT]) {
    bool buffers = file->hints[HINT_BUFFERING];
    info_get_boolean(info, keys[HINT_BUFFERING], &buffers);
    hints[HINT_BUFFERING] = buffers;
    for (enum hint hint = HINT_BLOCK_SIZE; hint < HINT_COUNT; hint++) {
        int64_t given = read_number(info, keys[hint], 10);
        int64_t limit = hint == HINT_NODES ? file->comm->size : 1024 * MIB;
        hints[hint] = given > 0 ? min64(given, limit) : file->hints[hint];
    }
    return take_asserted_kinds(file, info);
}

void file_adopt_hints(struct file *file, const int64_t hints[HINT_COUNT]) {
    tables_lock();
    memcpy(file->hints, hints, sizeof file->hints);
    tables_unlock();
}

int file_set_hints(struct file *file, const struct info *info) {
    int64_t hints[HINT_COUNT];
    int error = file_agree(file, file_propose_hints(file, info, hints), hints, HINT_COUNT);
    if (!error) file_adopt_hints(file, hints);
    return error;
}

int file_get_hints(struct file *file, struct info **info) {
    struct info *made;
    int error = info_create(&made);
    if (error) return error;
    error = info_set_boolean(made, keys[HINT_BUFFERING], file->hints[HINT_BUFFERING]);
    for (enum hint hint = HINT_BLOCK_SIZE; !error && hint < HINT_COUNT; hint++)
        error = info_set_integer(made, keys[hint], file->hints[hint]);
    char permissions[16];
    snprintf(permissions, sizeof permissions, "%04o", file->permissions);
    if (!error && file->permissions >= 0) error = info_set(made, "file_perm", permissions);
    if (!error && strlen(file->name) < MPI_MAX_INFO_VAL)
        error = info_set(made, "filename", file->name);
    if (!error) error = memory_kinds_report_for(made, file->comm->group->session);
    const char *asserted = info_get(file->comm->hints, asserted_kinds_key);
    if (!error && asserted) error = info_set(made, asserted_kinds_key, asserted);
    return info_finish(made, error, info);
}
