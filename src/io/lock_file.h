/* A lock for mounts whose own do not reach other hosts. Whoever has made file->lock_path holds it,
 * since only one can make a name. Both calls flush the storage that it guards. */
#pragma once

#include "io/file.h"

int lock_file_take(const struct file *file, struct storage *storage);
int lock_file_drop(const struct file *file, struct storage *storage);
