/* The checked form of every collective call. */
#pragma once

#include "coll/coll.h"

int checked_coll_submit(enum form form, const struct coll_call *call, struct comm *comm,
                        struct request **request);
