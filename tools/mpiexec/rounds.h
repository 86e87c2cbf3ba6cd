/* A script may run several MPI programs in turn. The first program of every rank makes up round 0,
 * the second round 1, and so on. Each round is an MPI job with its own node memory. */
#pragma once

#include "job/node_memory.h"

struct round {
    struct round *next;
    int memory_file;
    struct node_header *memory;
    uint64_t key;
    int unfinished; /* ranks that are in this round, or may yet come */
};

/* Puts the rank in its next round. */
struct round *rounds_enter(int rank);

/* Takes the rank out of its round. Unless it has finalized, the others there learn it is gone. */
void rounds_leave(int rank, bool finalized);

/* The rank, which is in no round, will enter no more: it is gone from all later ones. */
void rounds_retire(int rank);
