/* The one thing that mpiexec says about a job, and its exit code. */
#pragma once

#include "base/basics.h"

/* A graver finding replaces a lighter one. Among equals, the first is the cause of the rest. */
enum gravity { VERDICT_NONE, VERDICT_WARNING, VERDICT_FAILED_LATE, VERDICT_FATAL };

PRINTF_LIKE(3) void verdict_record(enum gravity gravity, int exit_code, const char *format, ...);

/* Whether the job is to be ended. */
bool verdict_is_fatal(void);

/* Prints the verdict, if any, and returns the exit code. */
int verdict_announce(void);

/* Such as "SIGSEGV (Segmentation fault)". Valid until the next call. */
const char *verdict_signal_name(int signal);
