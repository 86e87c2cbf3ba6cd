/* How the ranks of one host are grouped. The lowest rank of each group leads it, and stands for it
 * in the group above. A rank knows only its own host's groups: between hosts, the placement says
 * all that is needed. */
#pragma once

#include "coll/hierarchy/placement.h"
#include "job/machine/hardware.h"

/* All zero for one group per host. */
struct grouping {
    unsigned levels; /* bit l for each enum level below the host to group by */
    int limit;       /* larger groups are split k-nomially; 0 for no limit */
    /* Groups must be nodes of the reduction tree. They are then runs of ranks, as many as the
     * hardware has domains, rounded up to a power of two. */
    bool keeps_tree;
};

static inline bool grouping_equals(struct grouping a, struct grouping b) {
    return a.levels == b.levels && a.limit == b.limit && a.keeps_tree == b.keeps_tree;
}

/* A group of two or more. */
struct tier {
    enum level within;
    struct subgroup subgroup;
};

struct hierarchy {
    const struct placement *placement;
    int rank;
    struct subgroup host;
    struct tier *tiers; /* this rank's groups, lowest first; it leads all but perhaps the last */
    int tier_count;
    bool reaches_top; /* the last tier is the host's highest */
    int *leaders;     /* by seat on the host: whom that rank follows, or -1 */
    int *members;     /* the ranks of the host and of the tiers, end to end */
};

/* `places` has an entry for each rank of this host, in order, or is NULL if they are not known.
 * Borrows the placement. Destroy the hierarchy even if this fails. */
int hierarchy_init(struct hierarchy *hierarchy, const struct placement *placement, int rank,
                   struct grouping grouping, const struct place *places);
void hierarchy_destroy(struct hierarchy *hierarchy);

/* The member through which data from `rank` enters the tier. */
int hierarchy_entry(const struct hierarchy *hierarchy, const struct subgroup *tier, int rank);
