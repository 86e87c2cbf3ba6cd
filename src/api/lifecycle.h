/* Starting and ending the library, for the world model and for sessions.
 *
 * A process joins its job once. It ends its communication in MPI_Finalize, or else when it exits:
 * until then it may always open another session. A session that outlasts or follows MPI_Finalize
 * resumes communication, which then ends a second time at the exit. */
#pragma once

#include "base/basics.h"

/* MPI runs in the last three. A job that is both checked and profiled counts as the latter. */
enum phase { PHASE_BEFORE, PHASE_AFTER, PHASE_CHECKED, PHASE_PROFILED, PHASE_RUNNING };

/* The first is of the world model alone. The second runs while a session is open too, and only it
 * can be checked or profiled. */
extern _Atomic enum phase lifecycle_world_phase, lifecycle_phase;

/* Programs write 1, 2 and 3 for the thread levels, since older ABIs number them so. */
int lifecycle_standard_level(int level);

int lifecycle_init(int required_thread_level);
int lifecycle_finalize(void);

/* `thread_level` is what the session requires, or MPI_UNDEFINED, and becomes what it gets. */
int lifecycle_open_session(int *thread_level);
void lifecycle_close_session(void);

/* The error for a call that needs the library to be running. */
COLD int lifecycle_refuse(void);

int lifecycle_thread_level(void);
bool lifecycle_is_main_thread(void);
