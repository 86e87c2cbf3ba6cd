/* The info hints of a communicator. */
#pragma once

#include "core/comm.h"
#include "core/info.h"

/* Keeps the hints that the library knows and ignores the rest. `info` may be NULL. */
int comm_set_hints(struct comm *comm, const struct info *info);

/* A new info object with every hint that has a value, given or default. */
int comm_get_hints(const struct comm *comm, struct info **info);
