/* Shows on stderr how far a long task has come: as a bar on a terminal, and otherwise as a line
 * whenever the label changes. */
#pragma once

void meter_show(const char *label, int done, int total);

/* Removes the bar, to make way for other output. */
void meter_clear(void);
