#include "check/runs.h"

#include "check/findings.h"
#include "data/gpu/device_type.h"

#include <stdlib.h>

struct run run_around(const struct buffer *buffer) {
    const struct datatype *type = buffer->type;
    uintptr_t first = (uintptr_t)buffer_start(buffer);
    uintptr_t last = first + (uintptr_t)(buffer->count - 1) * (uintptr_t)type->extent;
    if (type->extent < 0) return (struct run){last, first + (uintptr_t)type->true_extent};
    return (struct run){first, last + (uintptr_t)type->true_extent};
}

struct walk {
    struct runs runs;
    int64_t bytes_left;
    bool is_unordered;
};

static void add_run(struct walk *walk, uintptr_t start, int64_t bytes) {
    struct runs *runs = &walk->runs;
    bytes = min64(bytes, walk->bytes_left);
    walk->bytes_left -= bytes;
    if (!runs->count || start != runs->all[runs->count - 1].end) {
        walk->is_unordered |= runs->count && start < runs->all[runs->count - 1].start;
        runs->all = check_grow(runs->all, runs->count, sizeof(struct run));
        runs->all[runs->count++].start = start;
    }
    runs->all[runs->count - 1].end = start + (uintptr_t)bytes;
    if (runs->count == MOST_RUNS) walk->bytes_left = 0;
}

static void add_layout(struct walk *walk, const struct layout *layout, uintptr_t base) {
    const struct layout_list *list = layout->list;
    for (int64_t i = 0; i < layout->count && walk->bytes_left; i++) {
        uintptr_t block = base + (uintptr_t)(layout->offset + i * layout->stride);
        if (!list) add_run(walk, block, layout->block);
        for (int64_t part = 0; list && part < list->length && walk->bytes_left; part++) {
            uintptr_t start = block + (uintptr_t)list->offsets[part];
            if (list->parts)
                add_layout(walk, &list->parts[part], start);
            else
                add_run(walk, start, list->positions[part + 1] - list->positions[part]);
        }
    }
}

static int compare_starts(const void *left, const void *right) {
    const struct run *one = left, *other = right;
    return (one->start > other->start) - (one->start < other->start);
}

struct runs runs_of(const struct buffer *buffer, int64_t bytes) {
    const struct datatype *type = datatype_original(buffer->type);
    struct walk walk = {.bytes_left = bytes};
    if (type->dense && bytes) add_run(&walk, (uintptr_t)buffer_start(buffer), bytes);
    for (int64_t i = 0; i < buffer->count && walk.bytes_left; i++)
        add_layout(&walk, &type->layout, (uintptr_t)address_add(buffer->base, i * type->extent));
    if (walk.is_unordered)
        qsort(walk.runs.all, (size_t)walk.runs.count, sizeof(struct run), compare_starts);
    return walk.runs;
}

struct run runs_first_shared(struct runs one, struct runs other) {
    for (int64_t i = 0, j = 0; i < one.count && j < other.count;) {
        struct run left = one.all[i], right = other.all[j];
        if (runs_meet(left, right))
            return (struct run){left.start > right.start ? left.start : right.start,
                                left.end < right.end ? left.end : right.end};
        if (left.end <= right.start)
            i++;
        else
            j++;
    }
    return (struct run){0};
}
