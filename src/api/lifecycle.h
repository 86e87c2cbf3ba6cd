/* Starting and ending the library. */
#pragma once

#include "base/basics.h"

enum phase { PHASE_BEFORE, PHASE_RUNNING, PHASE_AFTER };

extern _Atomic enum phase lifecycle_phase;

int lifecycle_init(int required_thread_level);
int lifecycle_finalize(void);

int lifecycle_thread_level(void);
bool lifecycle_is_main_thread(void);
