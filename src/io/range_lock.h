/* fcntl locks on a storage. They belong to its descriptor, and so to all threads at once. */
#pragma once

#include "io/storage.h"
#include "io/tiling.h"

/* Waits until no other descriptor has a conflicting lock. */
int range_lock_take(struct storage *storage, enum direction direction, struct interval range);

/* Locks a byte beyond all data, which `token` picks, if that needs no wait. Returns 0 or an errno.
 */
int range_lock_probe(struct storage *storage, uint64_t token);

int range_lock_drop(struct storage *storage);
