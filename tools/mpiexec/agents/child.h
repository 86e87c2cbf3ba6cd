/* An agent that this one has started on another host. Whatever goes wrong with it is a verdict. */
#pragma once

#include "mpiexec/agents/link.h"
#include "mpiexec/agents/remote.h"

struct child {
    enum { CHILD_CALLED, CHILD_WORKING, CHILD_DONE, CHILD_FAILED } stage;
    char *host;
    struct remote_command command;
    struct link link;
    struct bytes said; /* the end of what the command wrote, apart from messages */
    bool (*take)(const struct message *);
};

/* What an agent says first. The caller frees it. */
char *child_greeting(void);

/* `take` gets the messages for the root, and returns whether they make sense. */
struct child *child_start(const char *host, bool (*take)(const struct message *));

void child_flush(struct child *child);
void child_count_second(struct child *child);
void child_take_exit(struct child *child, int status);

/* Kills the command. An agent that it has started then loses its link, and ends its ranks. */
void child_dismiss(struct child *child);
