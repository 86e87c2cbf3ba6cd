/* A host's first rank, its leader, makes the node memory and hands it to the others.
 *
 * It listens on an abstract socket with a random name, which it publishes only once it holds it.
 * Each side checks that the other is the same user. On the way the ranks sign the roll, agree on
 * job.crowded, and let each other use process_vm_readv. */
#pragma once

#include "base/basics.h"

/* Returns the listener, or -1 with errno set. */
int handover_listen(uint64_t name);

int handover_give(int listener, int follower_count, int memory_file);
int handover_take(uint64_t name, int leader, int *memory_file);

/* Calls the listener once more, which the watcher has by now. Returns the connection, or -1. */
int handover_call_again(uint64_t name);
