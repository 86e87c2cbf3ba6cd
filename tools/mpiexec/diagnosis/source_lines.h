/* Where in the program a call was made. */
#pragma once

#include "job/diagnosis/call_site.h"

/* Such as "solver.c:42", or without debug information or addr2line, "solver+0x11f4". The text lasts
 * until source_lines_forget. Between two of those, the look-ups take at most a second together. */
const char *source_line_of(const struct call_site *site);
void source_lines_forget(void);
