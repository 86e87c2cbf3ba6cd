/* What the folder's files share. */
#pragma once

#include "coll/offload/library.h"
#include "coll/offload/offload.h"

#include <pthread.h>

/* A switch has room for few teams, and a rank that has this many forms no more. */
enum { TEAM_LIMIT = 256 };

struct offload_team {
    void *handle; /* NULL unless it is formed */
    struct comm *comm;
    int size, me, number;
    bool is_given_up; /* UCC may still hold a parcel of it, so it is never destroyed */

    /* The lane's lock guards these. */
    struct list queued, posted; /* runs, and then their parcels */
    struct list lost;           /* parcels that were given up */
    struct list link;           /* among the teams that its lane polls */

    int members[];
};

extern struct offload_context {
    const struct library *_Atomic library; /* NULL unless it is open on every rank */

    /* Guards the library and all below. It is taken after a lane's. */
    pthread_mutex_t mutex;
    struct offload_team *teams[TEAM_LIMIT]; /* by number */
    int64_t parcel_count;                   /* that UCC holds */
} offload_context;

/* Combines the words of all ranks. */
int offload_vote(struct comm *comm, MPI_Op op, uint64_t *words, int count);

/* Forms the communicator's team, unless a leader is busy forming another. */
int offload_form(struct comm *comm);

/* runs.c: UCC has nothing to sleep on, so these keep sleeps short while it has work. */
int offload_begin_polling(void);
void offload_keep_alert(void);
void offload_end_polling(void);
