/* A script may run several MPI programs in turn. The first program of every rank makes up round 0,
 * the second round 1, and so on. Each round is an MPI job with its own node memory.
 *
 * An agent follows its own ranks through the rounds, and tells the root, which follows them all.
 * The root tells every agent when a rank has gone, and when a fence is over. */
#pragma once

#include "mpiexec/agents/directory.h"
#include "mpiexec/agents/fence.h"

struct round {
    struct round *next;
    int number;
    int memory_file;
    struct node_header *memory;
    uint64_t key;
    int unfinished; /* followed ranks that are in this round, or may yet come */
    struct fence fence;
    struct directory directory;
};

enum departure {
    DEPARTURE_ABRUPT,
    DEPARTURE_FINALIZED, /* after the round's fences, so no rank needs to be told */
    DEPARTURE_AT_REST,   /* with its sessions closed, as by _exit or exec */
    DEPARTURE_COUNT
};

void rounds_open(struct launch *launch);

/* Makes a round of node memory that the ranks have made themselves. */
void rounds_adopt(struct launch *launch, int memory_file);

/* The round that the rank is in, or will enter next. */
struct round *rounds_current(struct launch *launch, int rank);

/* Takes the rank out of its round. Unless it has finalized, the others there learn of that. */
void rounds_leave(struct launch *launch, int rank, enum departure departure);

/* The rank, which is in no round, will enter no more: it is gone from all later ones. */
void rounds_retire(struct launch *launch, int rank, int exit_code);

/* Ends the job, because `waiter` waits for a rank that has finished. `wait` says where. */
void rounds_abandon(struct launch *launch, int waiter, int rank, const char *wait);

/* Takes what a rank has posted, and returns whether it is a failure notice that ranks may post. */
bool rounds_post(struct launch *launch, int rank, const void *bytes, size_t length);

/* The lowest followed rank that has retired, or -1. */
int rounds_first_retired(const struct launch *launch);

/* Whether every followed rank has retired. */
bool rounds_are_over(const struct launch *launch);

/* Returns whether the message makes sense. */
bool rounds_take(struct launch *launch, const struct message *message);
