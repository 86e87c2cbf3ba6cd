/* How the ranks of a file keep each other out of it, or out of its shared pointer's side file. */
#pragma once

#include "io/storage.h"
#include "io/tiling.h"

struct file;

enum exclusion {
    EXCLUSION_NONE, /* there is no way */
    EXCLUSION_RANGES,
    EXCLUSION_LOCK_FILE,
};

/* Collective. Many mounts grant locks that other hosts know nothing of, so this tries them out. */
int exclusion_choose(struct file *file, struct storage *storage, enum exclusion *exclusion);

/* Between these, a rank sees all that earlier holders wrote. It must wait for nothing but the
 * storage. */
int exclusion_enter(const struct file *file, struct storage *storage, enum exclusion exclusion,
                    enum direction direction, struct interval range);

/* Passes on the holder's error, if it has one. */
int exclusion_leave(const struct file *file, struct storage *storage, enum exclusion exclusion,
                    int error);
