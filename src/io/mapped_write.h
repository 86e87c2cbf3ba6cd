/* Writing many short runs of a local file through a mapping of it. That takes few system calls and,
 * unlike rewriting the gaps, cannot undo what others write there. */
#pragma once

#include "io/storage.h"
#include "io/tiling.h"

/* A descriptor for the next function, to close afterwards; or -1 if the file does not suit. */
int mapped_write_open(const struct storage *storage);

/* For positions whose offsets rise. If this fails, some of the runs may have been written. */
bool mapped_write(struct storage *storage, int descriptor, const struct tiling *tiling,
                  struct interval positions, const char *from);
