/* A round's network addresses. The root keeps all that ranks have published, and another host gets
 * only those that its ranks ask for, once each. */
#pragma once

#include "job/memory/node_memory.h"
#include "mpiexec/ranks/launch.h"

struct directory {
    struct launch *launch;
    int round;
    struct node_header *memory;
    int memory_file;
    struct inquiry **inquiries; /* by the rank whose address has yet to come; NULL until needed */
};

void directory_free(struct directory *directory);

/* A rank of this host has put its address in node memory. */
void directory_publish(struct directory *directory, int rank);

/* These return whether their arguments make sense. The second takes a message with an address. */
bool directory_look_up(struct directory *directory, int asker, int wanted);
bool directory_take(struct directory *directory, const struct message *message);
