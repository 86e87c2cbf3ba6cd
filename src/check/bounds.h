/* Buffers that pass the end of their variable or heap block, lie in no memory at all, or lie in a
 * variable of another type. */
#pragma once

#include "check/debug_info.h"
#include "data/buffer.h"
#include "job/diagnosis/call_site.h"

/* Of a buffer that is not empty. `verb` says what the call does with it. No lock may be held.
 * Returns false if the buffer is reported, or has been from this site. */
bool bounds_check(const struct buffer *buffer, const struct call_site *site, const char *verb);

/* Whether the first and the last byte are in memory of this process's. */
bool bounds_are_mapped(const struct buffer *buffer);
