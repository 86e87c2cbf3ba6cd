/* Writing many short runs of a local file through a mapping of it. That takes few system calls and,
 * unlike rewriting the gaps, cannot undo what others write there. */
#pragma once

#include "io/storage.h"
#include "io/tiling.h"

/* Whether the file suits the next function. */
bool mapped_write_prepare(struct storage *storage);

/* For positions whose offsets rise. If this fails, some of the runs may have been written. */
bool mapped_write(struct storage *storage, const struct tiling *tiling, struct interval positions,
                  const char *from);
