/* How the main thread uses its core (struct profile_usage). Only it may call these, as it starts,
 * passes into and out of MPI, and ends. */
#pragma once

#include "base/basics.h"

void usage_start(int64_t now);
void usage_enter(int64_t now);
void usage_leave(int64_t now, bool has_polled);
void usage_end(int64_t now);
