/* One collective call on all of its ranks, and what the MPI standard says that it moves. */
#pragma once

#include "coll/specification.h"
#include "core/topology.h"

enum host_layout {
    HOSTS_EVEN,        /* consecutive ranks, and as many on each host as can be */
    HOSTS_UNEVEN,      /* consecutive ranks, in runs of random length */
    HOSTS_INTERLEAVED, /* dealt out in turn */
    HOSTS_RANDOM,
    HOST_LAYOUT_COUNT,
};

struct scenario {
    enum coll_kind kind;
    int size, root;
    /* An intercommunicator's ranks are numbered across both groups. The root is in the first. */
    int second_group;    /* how many of the ranks are in the other; 0 if there is only one */
    int64_t count, unit; /* a block has `count` elements of `unit` bytes; in the v forms, about */
    bool in_place;
    enum order order;
    const char *rule; /* comes before the built-in rules */
    bool has_teams;

    int hosts; /* at most; 0 means 1 */
    enum host_layout layout;
    int per_l3, per_package; /* ranks; with 0, their places are not known */
    bool shuffles_places;    /* otherwise ranks are bound in order */
    uint64_t seed;           /* of the random layouts and places, varying counts and topologies */
};

enum { NO_RANK = -1, NEIGHBOR_COUNT = 4 };

struct group_of_ranks {
    int first, size;
};

struct block_name {
    int rank, index;
};

struct group_of_ranks scenario_own_group(const struct scenario *scenario, int rank);
struct group_of_ranks scenario_peers(const struct scenario *scenario, int rank);

int scenario_host(const struct scenario *scenario, int rank);
struct place scenario_place(const struct scenario *scenario, int seat);

/* The topology's arrays must have room for NEIGHBOR_COUNT ranks. */
void scenario_topology(const struct scenario *scenario, int rank, struct topology *topology);

/* How many blocks a rank has in its send or receive buffer; 0 if that is not significant. A
 * broadcast's root counts as sending one block, which lies in its receive buffer. */
int scenario_blocks(const struct scenario *scenario, int rank, enum buffer_name side);
int64_t scenario_bytes(const struct scenario *scenario, struct block_name block,
                       enum buffer_name side);

/* The sent block that a received one must equal, if nothing is reduced. Its rank may be NO_RANK. */
struct block_name scenario_origin(const struct scenario *scenario, struct block_name received);

void scenario_print(const struct scenario *scenario);
