/* Names of files and starts of lines that differ from rank to rank. In a pattern,
 *   %r is the rank, and %R the same with as many digits as the last has;
 *   %h is its host, and %p that host's number;
 *   %t is the seconds since the job began, and %T the date and time;
 *   %g is 0, the number of the job; and %% is a percent sign. */
#pragma once

#include "base/basics.h"

#include <stdio.h>

bool pattern_is_valid(const char *pattern);

/* A new pattern that stands for just this text. */
char *pattern_quote(const char *text);

void pattern_note_start(void);
void pattern_write(const char *pattern, int rank, FILE *stream);
