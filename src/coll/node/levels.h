/* The levels through which a team's long vectors move, so that few bytes leave a cache or a memory
 * domain. A member's partners on the lowest level are its group: those of one L3 cache, say. On
 * each higher one, they are the members with its seat in the neighbouring groups. Groups are nodes
 * of the reduction tree, so results keep their bits. A team in one domain has one level. */
#pragma once

#include "coll/call.h"
#include "job/machine/hardware.h"

enum { MOST_LEVELS = 4 };

struct team_level {
    struct tree_leaf *partners; /* with this member, as they are combined */
    int count, own;             /* how many they are, and which this one is */
    /* The first so many partners take a part of the data each. Groups may differ in size by one,
     * and the odd member takes none. */
    int parts;
    int slices;     /* in one part; a part on the top level is one slice */
    int first, end; /* the members whose data this one brings to the level */
};

struct team_levels {
    int count;
    struct team_level at[MOST_LEVELS];
};

/* Into how many groups the domains of each kind divide members in these places: a bit for each such
 * power of two. */
unsigned levels_find_splits(const struct place *places, int size);

/* `leaves` is room for so many, which the levels go on using. */
static inline int levels_leaf_count(int size) { return size + MOST_LEVELS; }
void levels_init(struct team_levels *levels, int size, int me, unsigned splits,
                 struct tree_leaf *leaves);

/* A broadcast enters each domain above the groups once, through one member that posts it again.
 * Gives the member from which this one reads, and tells whether others read from this one. */
int levels_source(const struct team_levels *levels, int root, bool *relays);
