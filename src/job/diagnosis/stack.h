/* This thread's return addresses, as backtrace(3) gives them, but without unwinding a
 * stack that has been seen before. */
#pragma once

enum { STACK_MOST_FRAMES = 128 };

/* Loads the unwinder, which takes the loader's lock. */
void stack_prepare(void);

/* Returns their number. The first is in the caller. Threads must take turns. */
int stack_read(const char *returns[STACK_MOST_FRAMES]);
