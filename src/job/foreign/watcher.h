/* The ranks' side of the watcher, which stands in for mpiexec's agent where another launcher has
 * started the job (tools/mpiexec/watcher/). Only a profiled job depends on it.
 *
 * Each host's leader starts one, with a socket as its standard input. On that, rank 0's answers
 * with an invitation, if other hosts must call it or it is to write a profile. Each then gets a
 * brief, with the node memory and the leader's listener. The ranks call that listener a second
 * time, send a hello, and report on that line as they would to mpiexec. */
#pragma once

#include "job/launch/bootstrap.h"

#define WATCHER_OPTION "--be-watcher"
#define WATCHER_INVITES "--invite" /* rank 0's, where there are several hosts */
#define WATCHER_ANSWERS "--answer" /* rank 0's, for a profile on one host */

struct watcher_invitation {
    char text[144]; /* how to call rank 0's watcher */
    int32_t is_profiled;
    int32_t trace_capacity; /* of all ranks together */
};

struct watcher_brief {
    struct bootstrap_version version;
    struct watcher_invitation invitation;
};

enum { BRIEF_MEMORY, BRIEF_LISTENER }; /* its descriptors */

/* For a leader, in this order. The invitation may stay empty. The first fails only if the job is to
 * be profiled and cannot be. */
int watcher_start(bool spans_hosts, struct watcher_invitation *invitation);
void watcher_brief(const struct watcher_invitation *invitation, int memory_file, int listener);

/* For every rank. Takes over the connection, which may be -1. */
void watcher_join(int connection);

/* Whether this rank has a watcher, to which launcher_own's reports then go. */
bool watcher_is_present(void);

/* Whether the watcher has ended the job, and this is the first of the host's ranks to see that. */
bool watcher_claim_dismissal(int *exit_status);

/* Waits a moment, and returns whether the watcher is there or has ended the job. */
bool watcher_is_worth_waiting_for(void);

/* A launcher kills what is left of a job, so the ranks must outlast a watcher that has yet to write
 * its files. In a profiled job this has it take the rank's record, and waits for its end. */
void watcher_outlast(void);
