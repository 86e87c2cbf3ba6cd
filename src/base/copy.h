/* Copies into and out of memory that another core uses. memcpy picks string instructions for
 * these sizes, which are up to three times slower there than a vector loop. */
#pragma once

#include "base/cpu.h"

#include <string.h>

enum { COPY_SMALL_LIMIT = 64, COPY_PREPARE_LIMIT = 4 * KIB };

/* Two fixed-size moves that may overlap cover any length from `width` to twice that. */
static ALWAYS_INLINE void copy_ends(char *to, const char *from, size_t bytes, size_t width) {
    memcpy(to, from, width);
    memcpy(to + bytes - width, from + bytes - width, width);
}

static ALWAYS_INLINE void copy_small(void *to, const void *from, size_t bytes) {
    if (bytes > 16) {
        if (bytes > 32)
            copy_ends(to, from, bytes, 32);
        else
            copy_ends(to, from, bytes, 16);
    } else if (bytes >= 8) {
        copy_ends(to, from, bytes, 8);
    } else if (bytes >= 4) {
        copy_ends(to, from, bytes, 4);
    } else if (bytes >= 2) {
        copy_ends(to, from, bytes, 2);
    } else if (bytes) {
        memcpy(to, from, 1);
    }
}

/* A short copy is over before the hardware sees its pattern, and then waits for each line to leave
 * its last reader. So a writer that knows where its next one goes takes those lines early. */
static inline void copy_prepare_target(const char *to, int64_t bytes) {
    if (bytes <= COPY_PREPARE_LIMIT)
        for (int64_t at = 0; at < bytes; at += CACHE_LINE) cpu_prefetch_for_write(to + at);
}

void copy_pick_kernels(void);
void copy_large(void *to, const void *from, size_t bytes);

static ALWAYS_INLINE void copy_bytes(void *to, const void *from, int64_t bytes) {
    if (bytes <= COPY_SMALL_LIMIT)
        copy_small(to, from, (size_t)bytes);
    else
        copy_large(to, from, (size_t)bytes);
}

/* Ordinary stores are fastest when the reader shares a cache with the writer, and stores that
 * bypass the cache when it does not. A scheduler or hypervisor can change which holds at any time,
 * so each writer keeps timing both. Starts zeroed. */
struct copy_chooser {
    uint32_t copies;
    bool streaming;
    int32_t picoseconds_per_byte[2][2]; /* [streaming][latest, the one before] */
};

enum { COPY_CHOICE_MINIMUM = 8 * KIB };

/* For at least COPY_CHOICE_MINIMUM bytes, to the start of a cache line. */
void copy_for_reader(struct copy_chooser *chooser, void *to, const void *from, size_t bytes);

/* For memory that is about to be written. If it has yet to get its pages, as a fresh block from
 * malloc has, one system call gets them in half the time of their faults. */
void copy_map_target(char *to, int64_t bytes);
