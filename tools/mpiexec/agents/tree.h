/* The agents of one mpiexec form a tree, in which each starts its children. A job on mpiexec's own
 * host has only the root, and then sending does nothing. */
#pragma once

#include "mpiexec/agents/message.h"
#include "mpiexec/plan/hosts.h"

#include <sys/types.h>

enum { ROOT_AGENT = 0 };

/* `taker` gets each message for this agent, and returns whether it makes sense. Any agent but the
 * root has its parent on stdin and stdout. */
void tree_open(bool as_root, bool (*taker)(const struct message *));

bool tree_is_root(void);
int tree_own_agent(void);
const char *tree_own_host(void);      /* as the user named it; NULL at the root */
const char *tree_own_interface(void); /* the host's ifhn=, or NULL */

/* At the root: starts an agent on each host, and finds the number of each rank's. */
void tree_grow(const struct host **host_of, int rank_count, int32_t *agent_of);

/* At a root that is a watcher, in place of that: opens the port, and then expects so many callers.
 * Each gives the name of its number. The caller frees that. */
void tree_open_port(void);
void tree_await_watchers(int count);
char *tree_name_watcher(int agent);

/* The child by which an agent is reached, or NULL. */
const struct child *tree_child(int agent);

void tree_send_up(struct message message);
void tree_send_down(int to, struct message message);

/* Sends what has gathered, and any heartbeats that are due. */
void tree_flush(void);

/* Gives up on neighbours that have long been silent. Returns when to call it again. */
int64_t tree_check_neighbours(int64_t now);

bool tree_has_lost_parent(void);

/* These two concern the commands that started the children. */
bool tree_has_process(pid_t pid);
void tree_take_exit(pid_t pid, int status);

/* Stops waiting for children that have not answered yet, and returns whether there were any. */
bool tree_cancel_calls(void);

/* Once the children are done, tells the parent so. Returns whether the agent may exit. */
bool tree_leave(void);
