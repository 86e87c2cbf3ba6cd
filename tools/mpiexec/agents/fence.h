/* A round's fences, one after another. Each agent reports its ranks to the root once all of them
 * have arrived. */
#pragma once

#include "job/memory/node_memory.h"
#include "mpiexec/ranks/launch.h"

struct fence {
    struct launch *launch;
    int round;
    struct node_header *memory;
    uint8_t *presence; /* by rank */
    int expected_count, arrived_count;
    bool is_reported;
};

struct fence fence_create(struct launch *launch, int round, struct node_header *memory);
void fence_free(struct fence *fence);

/* Between these two calls, every fence waits for the rank. */
void fence_expect(struct fence *fence, int rank);
void fence_excuse(struct fence *fence, int rank);

void fence_arrive(struct fence *fence, int rank);

void fence_let_ranks_pass(struct fence *fence);

/* Returns whether the message makes sense. */
bool fence_take_arrivals(struct fence *fence, const struct message *message);
