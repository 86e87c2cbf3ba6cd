/* Telling whether a thread has done nothing but poll or wait. Such a job may yet go on, so this
 * only ever leads to a notice. */
#pragma once

#include "base/lock.h"
#include "job/diagnosis/probe_answer.h"

/* This thread's failed tests and probes, and a count that rises while it works on windows, or waits
 * for something outside the job. */
extern THREAD_LOCAL uint64_t idleness_polls, idleness_activity;

/* Of the time since this thread's last call of this. It has waited since `began`, unless that is 0.
 */
struct idleness idleness_measure(int64_t began);
