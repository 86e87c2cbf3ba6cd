/* Where in the program a call was made. This must run on the host of the rank that made it. */
#pragma once

#include "job/diagnosis/call_site.h"

/* Such as "solver.c:42" or "run.py:7"; without debug information or addr2line, "solver+0x11f4"; and
 * within a library, "VecNorm in libpetsc.so.3.18, called from solver.c:42". It is "" if nothing is
 * known. The given site may be any bytes, and the text has no control characters.
 *
 * The text lasts until source_lines_forget. Between two of those, the look-ups take at most three
 * seconds together, which is enough for thousands. */
const char *source_line_of(const struct call_site *given);
void source_lines_forget(void);

/* Ends a text that came from a rank, and keeps it from steering the terminal. */
void make_printable(char *text, size_t capacity, bool has_lines);
