/* Who could end a wait, for job/desertion.h. */
#pragma once

#include "job/desertion.h"

struct comm;

/* Those that could send to a wildcard on the communicator. */
void helpers_add_senders(struct helpers *helpers, const struct comm *comm);

/* The subject is a request. One that is inactive adds none. */
helpers_lister helpers_of_request;
