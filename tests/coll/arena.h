/* A communicator to run collectives on, with who sends to whom worked out without the library. */
#pragma once

#include "support/check.h"

enum { MOST_PEERS = 64 };

/* Where one received block comes from. */
struct link {
    int source; /* a rank, or MPI_PROC_NULL */
    int slot;   /* which of the source's blocks it is */
};

struct arena {
    const char *name;
    MPI_Comm comm;
    int rank, size;
    int peers; /* the remote size of an intercommunicator, or else `size` */
    int side;  /* which group of an intercommunicator this rank is in: 0 or 1 */
    bool is_inter, has_topology;
    int out_degree, in_degree; /* of the topology */
    struct link links[MOST_PEERS];
    uint64_t random; /* the same on all ranks of `comm` */
};

/* These are collective over MPI_COMM_WORLD. */
struct arena arena_split(const char *name, int colour, int key);
struct arena arena_inter(int side);

/* These are collective over `base`, and draw a topology for the same ranks. */
struct arena arena_cartesian(struct arena *base);
struct arena arena_graph(struct arena *base);
struct arena arena_distributed_graph(struct arena *base);
