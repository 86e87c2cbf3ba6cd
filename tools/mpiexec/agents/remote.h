/* How agents are started on other hosts. */
#pragma once

#include "mpiexec/agents/command.h"
#include "mpiexec/plan/batch.h"

/* The root reads these from its environment, and other agents get them from their parents. */
extern struct remote {
    const char *shell;        /* TUTTI_RSH, or "" */
    enum batch_system system; /* whose command is used */
    int fanout;
    int launch_timeout, host_timeout; /* in seconds */
    bool only_watches;                /* the agents are watchers, whose loss is no fault */
} remote;

/* The first argument of mpiexec on another host. */
#define REMOTE_AGENT_OPTION "--be-agent"

/* `shell` is as options.remote_shell. Exits if a setting cannot be used. */
void remote_configure(const char *shell);
void remote_configure_watchers(void);
void remote_encode(struct bytes *bytes);
void remote_decode(struct reader *reader);

/* Whether agents call back (callback.h), rather than talk over their commands' streams. */
static inline bool remote_calls_back(void) {
    return remote.system == BATCH_SLURM || remote.system == BATCH_TORQUE ||
           remote.system == BATCH_PBS;
}

/* Slurm starts all agents with the second, and everything else each with the first. */
struct command *remote_start(const struct host *host);
struct command *remote_start_step(const char *nodes, int count);
