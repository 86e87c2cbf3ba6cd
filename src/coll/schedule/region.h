/* How schedules name data: by position in a buffer's packed form, never by address. */
#pragma once

#include "base/basics.h"

/* A side of the call is its blocks, packed and laid end to end. */
enum buffer_name { BUFFER_SEND, BUFFER_RECEIVE, BUFFER_SCRATCH, BUFFER_COUNT };

struct region {
    enum buffer_name buffer;
    int64_t offset, bytes;
};

static inline int64_t region_end(struct region region) { return region.offset + region.bytes; }

static inline struct region region_part(struct region whole, int64_t offset, int64_t bytes) {
    return (struct region){whole.buffer, whole.offset + offset, bytes};
}

/* Empty if they share no byte. */
static inline struct region region_overlap(struct region a, struct region b) {
    int64_t start = max64(a.offset, b.offset), end = min64(region_end(a), region_end(b));
    return (struct region){a.buffer, start, a.buffer == b.buffer ? max64(end - start, 0) : 0};
}

/* A region cut into consecutive pieces, some of which may be empty. */
struct pieces {
    struct region whole;
    int count;
    int64_t unit;           /* the pieces are as even as multiples of this allow, */
    const int64_t *offsets; /* unless there are count + 1 offsets, from 0 to whole.bytes */
};

static inline struct pieces pieces_even(struct region whole, int count, int64_t unit) {
    return (struct pieces){whole, count, unit, NULL};
}

static inline struct pieces pieces_one(struct region whole) { return pieces_even(whole, 1, 1); }

static inline int64_t pieces_offset(const struct pieces *pieces, int index) {
    if (pieces->offsets) return pieces->offsets[index];
    if (index >= pieces->count) return pieces->whole.bytes;
    int64_t units = pieces->whole.bytes / pieces->unit;
    int64_t each = units / pieces->count, spare = units % pieces->count;
    return (each * index + spare * index / pieces->count) * pieces->unit;
}

static inline struct region pieces_run(const struct pieces *pieces, int first, int count) {
    int64_t start = pieces_offset(pieces, first);
    return region_part(pieces->whole, start, pieces_offset(pieces, first + count) - start);
}

static inline struct region pieces_at(const struct pieces *pieces, int index) {
    return pieces_run(pieces, index, 1);
}

/* The piece that holds the byte at this offset of the buffer. */
static inline int pieces_find(const struct pieces *pieces, int64_t offset) {
    int low = 0, high = pieces->count - 1;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (pieces->whole.offset + pieces_offset(pieces, middle + 1) > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}
