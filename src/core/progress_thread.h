/* The optional thread that makes progress while the program makes no MPI calls. */
#pragma once

int progress_thread_start(void);
void progress_thread_stop(void);
