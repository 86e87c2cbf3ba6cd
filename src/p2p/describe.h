/* What a send, receive or probe waits for, and why it may not come. These need the lane locked. */
#pragma once

#include "core/request.h"
#include "core/wait_description.h"

void describe_send(const struct request *send, struct wait_description *description);
void describe_receive(const struct request *receive, struct wait_description *description);

/* `action` is such as "probe for a message". */
void describe_wanted(const char *action, const struct comm *comm, struct envelope wanted,
                     struct wait_description *description);
