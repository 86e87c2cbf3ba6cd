/* The shared file pointer: a counter that any rank can change without another's help. On one host
 * it is a word of shared memory. Across hosts it is a side file. */
#pragma once

#include "io/side_file.h"
#include "job/memory/region.h"

struct shared_pointer {
    struct mapping region;
    struct side_file side_file;
    /* While there is neither, each rank has a copy, which only collective calls can move. */
    _Atomic int64_t copy;
    bool has_left_copies;   /* all ranks know that there is a side file */
    _Atomic bool has_moved; /* by this rank, since the view was set */
};

/* Collective. The pointer starts at 0. */
int shared_pointer_create(struct file *file);

/* Once no rank uses it any more. */
void shared_pointer_destroy(struct file *file);

/* Adds no more than brings the pointer to `limit`, and gives the value before. */
int shared_pointer_add(struct file *file, int64_t change, int64_t limit, int64_t *before);

static inline int shared_pointer_get(struct file *file, int64_t *value) {
    return shared_pointer_add(file, 0, INT64_MAX, value);
}

/* These are collective, and the ranks must have agreed that all are in the call. */
int shared_pointer_add_together(struct file *file, int64_t change, int64_t *before);
int shared_pointer_set_together(struct file *file, int64_t value);
