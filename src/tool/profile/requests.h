/* Following the program's requests from the call that makes them to those that complete them. */
#pragma once

#include "job/wait/wait.h"

/* Whether the current call waits for a receive that no message has matched. A test has no waiter.
 */
bool requests_await_sender(const struct waiter *waiter);

/* Charges a test that failed to the first of its requests that is still active. */
void requests_charge_failed_test(void);
