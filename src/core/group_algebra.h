/* Comparing groups, and making groups from others. */
#pragma once

#include "core/group.h"

/* MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL. */
int group_compare(const struct group *left, const struct group *right);

/* The lowest rank of `group` whose process is (or is not) in `other`, or MPI_UNDEFINED. */
int group_first_inside(const struct group *group, const struct group *other);
int group_first_outside(const struct group *group, const struct group *other);

int group_translate(const struct group *from, int count, const int *ranks, const struct group *to,
                    int *translated);

int group_union(const struct group *left, const struct group *right, struct group **result);
int group_intersection(const struct group *left, const struct group *right, struct group **result);
int group_difference(const struct group *left, const struct group *right, struct group **result);

enum selection { SELECT_INCLUDE, SELECT_EXCLUDE };

int group_select_ranks(const struct group *group, enum selection selection, int count,
                       const int *ranks, struct group **result);

/* Each range is a first rank, a last rank and a stride. */
int group_select_ranges(const struct group *group, enum selection selection, int count,
                        int ranges[][3], struct group **result);
