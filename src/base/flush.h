/* Writing out what the program has buffered, before a rank ends without its exit handlers. */
#pragma once

/* C's streams, C++'s standard streams and the units of gfortran and flang. */
void flush_output(void);
