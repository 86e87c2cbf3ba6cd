/* The ranks' side of the watcher, which stands in for mpiexec's agent where another launcher has
 * started the job (tools/mpiexec/watcher/). A job runs without one if anything here fails.
 *
 * Each host's leader starts one, with a socket as its standard input. On that, the watcher of the
 * first of several hosts answers with an invitation, by which the others call it. Each then gets a
 * brief, with the node memory and the leader's listener. The ranks call that listener a second
 * time, send a hello, and report on that line as they would to mpiexec. */
#pragma once

#include "job/launch/bootstrap.h"

#define WATCHER_OPTION "--be-watcher"
#define WATCHER_INVITES "--invite"

struct watcher_invitation {
    char text[144];
};

struct watcher_brief {
    struct bootstrap_version version;
    struct watcher_invitation invitation;
};

enum { BRIEF_MEMORY, BRIEF_LISTENER }; /* its descriptors */

/* For a leader, in this order. `invitation` is NULL unless one is wanted, and may stay empty. */
void watcher_start(struct watcher_invitation *invitation);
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
 * its files. */
void watcher_outlast(void);
