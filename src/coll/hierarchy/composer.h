/* What the composed collectives have in common. */
#pragma once

#include "coll/hierarchy/compose.h"

struct composer {
    struct schedule *schedule;
    const struct problem *problem;
    const struct composition *composition;
    const struct hierarchy *hierarchy;
    const struct placement *placement;
    int *rail;        /* room for a rank of each host */
    int64_t *offsets; /* room for an offset for each host, or rank of this host, and one more */
};

/* Runs a collective in one of this host's groups, or the chosen algorithm at the top. */
void compose_below(const struct composer *composer, struct subgroup subgroup, enum coll_kind kind,
                   int root, struct pieces input, struct pieces output);
void compose_top(const struct composer *composer, struct subgroup subgroup, enum coll_kind kind,
                 int root, struct pieces input, struct pieces output);

/* A rail is the rank at one seat of each host; small hosts count round again. `me` is negative if
 * this rank is not on it. It lasts until the next is made. */
struct subgroup compose_rail(const struct composer *composer, int seat);

/* vectors.c */
void compose_bcast(const struct composer *composer);
void compose_reduce(const struct composer *composer);
void compose_allreduce(const struct composer *composer);

/* blocks.c */
void compose_gather(const struct composer *composer);
void compose_scatter(const struct composer *composer);
void compose_allgather(const struct composer *composer);
void compose_alltoall(const struct composer *composer);
void compose_reduce_scatter(const struct composer *composer);
