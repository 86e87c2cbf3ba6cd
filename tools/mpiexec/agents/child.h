/* An agent that this one has started on another host. Whatever goes wrong with it is a verdict. */
#pragma once

#include "mpiexec/agents/link.h"
#include "mpiexec/agents/remote.h"

struct child {
    enum { CHILD_CALLED, CHILD_WORKING, CHILD_DONE, CHILD_FAILED } stage;
    char *host;
    struct command *command; /* which other children may share */
    struct link link;
    bool (*take)(const struct message *);
};

/* What an agent says first. The caller frees it. */
char *child_greeting(void);

/* `take` gets the messages for the root, and returns whether they make sense. */
struct child *child_create(const char *host, bool (*take)(const struct message *));

/* Its link is the command's streams, unless it is to call back. */
void child_use_command(struct child *child, struct command *command);
void child_take_call(struct child *child, int connection);

void child_flush(struct child *child);
void child_count_second(struct child *child);
void child_take_exit(struct child *child, int status);

/* An agent that has started then loses its link, and ends its ranks. */
void child_dismiss(struct child *child);
