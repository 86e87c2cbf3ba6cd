/* Two groups, of any jobs, becoming an intercommunicator through a line between their leaders. */
#pragma once

#include "base/error.h"
#include "core/comm.h"
#include "data/buffer.h"

/* Only the leader's is used. */
struct line {
    /* Sends `out` and receives `in`, as the other leader does at the same time. */
    int (*swap)(struct line *line, struct buffer out, struct buffer in);
    int error; /* in opening the line, with which the leader's whole group fails */
};

/* A rank of an intracommunicator that acts for all, and its argument's name for messages. */
struct leader {
    int rank;
    const char *name;
};

int leader_check(struct leader leader, const struct comm *comm);

/* Fails on every rank if the leader passes an error. */
int leader_share_error(struct leader leader, struct comm *comm, int error);

int meeting_hold(struct comm *local, struct leader leader, struct line *line, struct comm **comm);
