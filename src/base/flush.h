/* Writing out what the program has buffered, before a rank ends without its exit handlers. */
#pragma once

void flush_output(void);
