/* Handles that are never freed, requests that are never completed, and messages that are never
 * received. */
#pragma once

#include "base/handle.h"

/* The program has just been given the handle, which may be null or predefined. */
void leaks_note(handle_t handle);

/* As the process exits, once MPI has ended. */
void leaks_report(void);
