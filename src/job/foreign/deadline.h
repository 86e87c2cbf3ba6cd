/* Time limits on waiting for the launcher, and for other ranks during start-up. A deadline is a
 * reading of clock_nanoseconds. */
#pragma once

#include "base/basics.h"

#define DEADLINE_NONE INT64_MAX

/* For a wait that begins now. */
int64_t deadline_from_now(void);

/* Whether the descriptor had input, or hung up, in time. */
bool deadline_await_input(int descriptor, int64_t deadline);

/* These wait until the other end of a pipe or socket has taken all that was written to it. The
 * second gives it only a moment. */
void deadline_await_drain(int descriptor, int64_t deadline);
void deadline_await_reader(int descriptor);

/* Says that the time is up, and how to allow more. */
int deadline_error(const char *awaited);
