/* Proves that a world's schedules carry out its collective, however their steps are timed.
 *
 * Steps of one rank that touch the same bytes must be ordered, and each message and team step has
 * fixed partners. So all timings give the same results, and it is enough to run one, on symbols.
 * That run makes every send and team step wait for all its partners, which is the timing most
 * likely to deadlock. */
#pragma once

#include "symbols.h"
#include "world.h"

/* The world must be built. On failure, world->fault says what is wrong. */
bool check_world(struct world *world);

/* The rest is shared by the checker's parts. */

struct checker {
    struct world *world;
    struct terms terms;
    struct memory *memories; /* by rank */
};

/* Where a region is in its rank's memory. In place, the two sides overlap. */
int64_t address_of(const struct rank_part *member, struct region region);

/* access.c: steps stay within what they may touch, and those that conflict are ordered. */
bool check_access(struct world *world, int rank);

/* results.c */
void write_inputs(struct checker *checker);
bool check_results(struct checker *checker);

/* The documented tree: halve the list, with the odd one going to the left. */
int reduce_list(struct terms *terms, const int *list, int count);
