/* Communicator objects. src/comm/ holds the collective calls that make them. */
#pragma once

#include "base/attribute.h"
#include "core/group.h"

/* Added to a communicator's context, to keep its kinds of traffic apart. */
enum comm_channel {
    CHANNEL_USER,
    CHANNEL_COLLECTIVE,
    CHANNEL_SETUP, /* agreements among only some members, under the program's own tags */
    CHANNEL_SLOTS, /* attaching shared-memory collective slots */
    CHANNEL_COUNT,
};

struct comm {
    struct object object;
    uint64_t context; /* a multiple of CHANNEL_COUNT that is never reused */
    int rank, size;
    struct group *group;
    struct group *peers; /* whom ranks name: `group`, or an intercommunicator's remote group */
    struct lane *lane;
    struct errhandler *errhandler;
    struct attributes attributes;

    /* Parts that upper layers add, each released with the communicator. */
    struct object *collectives, *topology, *send_buffer;
};

extern struct comm comm_world, comm_self;

static inline bool comm_is_inter(const struct comm *comm) { return comm->peers != comm->group; }

/* Sets up MPI_COMM_WORLD and MPI_COMM_SELF once the job is joined. */
int comm_define_predefined(void);

/* The communicator's name, or "the communicator": for messages. */
const char *comm_label(const struct comm *comm);
