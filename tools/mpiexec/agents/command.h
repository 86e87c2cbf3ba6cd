/* A command that starts agents on other hosts, such as ssh or srun. It dies with this process, and
 * has no terminal to ask for a password on. */
#pragma once

#include "mpiexec/agents/message.h"

#include <sys/types.h>

struct command {
    struct command *next;
    char *text;        /* for messages */
    pid_t pid;         /* also that of its process group; 0 once it has exited */
    int input, output; /* the second is -1 if it is joined to `errors` */
    int errors;
    struct bytes said; /* the end of what it wrote, apart from messages */
    int user_count;    /* the children that still depend on it */
    int idle_seconds;
};

/* Runs sh with these words. `prepare`, if not NULL, is called in the new process first. */
struct command *command_start(char *text, char *const *words, bool joins_output,
                              void (*prepare)(void));

void command_note_said(struct command *command, const char *text, size_t length);

/* On one line, and with nothing that a terminal would obey. The caller frees it. */
char *command_what_it_said(struct command *command);

void command_kill(struct command *command);

/* Gives those that no child depends on some time to exit, and then ends them. */
void commands_count_second(void);

struct command *commands_find(pid_t pid);
bool commands_are_over(void);
