/* The command that starts an agent on another host. */
#pragma once

#include "mpiexec/agents/message.h"

#include <sys/types.h>

/* The root reads these from its environment, and other agents get them from their parents. */
extern struct remote {
    const char *shell; /* TUTTI_RSH, or "" */
    bool uses_srun;
    int fanout;
    int launch_timeout, host_timeout; /* in seconds */
} remote;

/* The only argument of mpiexec on another host. */
#define REMOTE_AGENT_OPTION "--be-agent"

/* Exits if a setting cannot be used. */
void remote_configure(void);
void remote_encode(struct bytes *bytes);
void remote_decode(struct reader *reader);

struct remote_command {
    char *text; /* for messages */
    pid_t pid;  /* also that of its process group; 0 once it has exited */
    int input, output, errors;
};

/* The command dies with the caller, and has no terminal to ask for a password on. */
struct remote_command remote_start(const char *host);
