/* A message for a collective that has already ended here shows that the ranks' calls differed, even
 * if each call succeeded: two ranks may both have been the root of a broadcast. */
#pragma once

#include "coll/schedule/engine.h"

/* Remembers a call that has just succeeded, and fails if its communicator has an unmatched message.
 */
int unmatched_check_after(const struct execution *execution);

/* For the end of communication. */
int unmatched_check_all(void);

/* Notes a message that was sent for a waiting call, but by a different one. */
void unmatched_describe(const struct execution *execution, struct wait_description *description);
