/* How long calls wait, for whom, and whether that is because another rank is late. */
#pragma once

#include "base/observer.h"
#include "job/job.h"

/* The hooks of base/observer.h. */
void waits_on_begun(void);
void waits_on_waited(const struct waiter *waiter, process_t awaited);
void waits_on_failed_test(process_t awaited);

/* The current call ends, after this time. If it is a test that failed, all of that was waiting. */
void waits_end_call(int64_t time);
