/* Some of the driver's calls may stall until the GPU has finished all its work, or hold up
 * all later work until then: allocating and freeing memory, loading a kernel, and opening or
 * closing an IPC mapping. That never happens while a stream waits for the very thread, or for a
 * message that it has yet to send. So such calls are left out for as long as any stream may be
 * waiting for Tutti. */
#pragma once

#include "base/basics.h"

/* These may nest. If stall_begin fails, do without the call. */
bool stall_begin(void);
void stall_end(void);

/* The first waits for the stalls that have begun. Any thread may make the second. */
void stalls_forbid(void);
void stalls_allow(void);
bool stalls_are_forbidden(void);
