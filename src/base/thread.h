/* The library's own threads. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* The thread leaves all signals to the program's own. `name` has at most 15 characters. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

/* Whether thread_start made the calling thread. */
bool thread_is_library(void);

/* For a thread that another library runs on our behalf: 1 once it runs, and -1 before it ends. */
void thread_count_as_ours(int change);

/* How many of the process's threads it did not make; 0 if that cannot be told. */
int thread_count_program(void);
