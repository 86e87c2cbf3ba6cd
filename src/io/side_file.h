/* The file in which ranks on several hosts keep a shared pointer.
 *
 * Where all are known to see the same folder, the first rank that needs the file makes it. No
 * collective call can then try out the locks, so a lock file guards it at first. Each rank that
 * joins tries them by itself, and the last removes the name. In any other folder, two hosts might
 * each make a file of their own, so there it is made and checked when the file is opened. */
#pragma once

#include "io/exclusion.h"

#include <limits.h>

struct file;

struct side_file {
    struct storage storage;
    _Atomic enum exclusion exclusion; /* EXCLUSION_NONE if there can be no side file */
    _Atomic bool is_open;
    bool has_name; /* as far as this rank knows */
    char path[PATH_MAX];
};

struct pointer_move {
    bool adds; /* or else sets */
    int64_t value, limit;
};

static inline int64_t pointer_move_apply(struct pointer_move move, int64_t before) {
    return move.adds ? before + min64(move.value, max64(move.limit - before, 0)) : move.value;
}

/* Collective. Finds a folder for it and for the lock file, if there is one. */
int side_file_prepare(struct file *file, struct side_file *side_file);

/* `initial` is the pointer's value if this call makes the file. */
int side_file_update(struct file *file, struct side_file *side_file, int64_t initial,
                     struct pointer_move move, int64_t *before);

/* Once no rank uses it any more. */
void side_file_close(struct side_file *side_file);
