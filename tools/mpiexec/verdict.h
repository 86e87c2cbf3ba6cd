/* The one thing that mpiexec says about a job, and its exit code. */
#pragma once

#include "mpiexec/agents/message.h"

/* A graver finding replaces a lighter one. Among equals, the first is the cause of the rest. */
enum gravity {
    VERDICT_NONE,
    VERDICT_WARNING,
    VERDICT_FAILED_LATE,
    /* A rank has failed. The root makes this fatal, unless a signal to the job explains it. */
    VERDICT_DEATH,
    VERDICT_INTERRUPTED, /* by a signal; the ranks may finish */
    VERDICT_FATAL,       /* after either of the last two, it leaves them as the cause */
};

/* An agent on another host also tells the root, naming that host. */
PRINTF_LIKE(3) void verdict_record(enum gravity gravity, int exit_code, const char *format, ...);

/* Takes over lines that are to follow the fatal verdict just recorded. */
void verdict_explain(char *lines);

/* Records another agent's finding. Returns whether the message makes sense. */
bool verdict_take(const struct message *message);

enum gravity verdict_gravity(void);

/* The signal that the exit code stands for, if it is one that ends a job; or else 0. */
int verdict_signal(void);

/* Makes a death or an interruption fatal. */
void verdict_escalate(void);

/* Whether the job is to be ended. */
bool verdict_is_fatal(void);

/* The verdict and its explanation, as a new string that may be empty. */
char *verdict_text(void);

/* Prints the verdict, if any, and returns the exit code. */
int verdict_announce(void);

/* Such as "SIGSEGV (Segmentation fault)". Valid until the next call. */
const char *verdict_signal_name(int signal);
