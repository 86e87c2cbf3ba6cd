/* The checked forms of the one-sided calls. */
#pragma once

#include "check/check.h"
#include "rma/access.h"

STAND_IN(window_create);
STAND_IN(window_attach);
STAND_IN(window_free);
STAND_IN(access_swap);
int checked_access_copy(bool has_request, struct window *window, struct remote remote,
                        struct buffer origin, bool is_get);
int checked_access_accumulate(bool has_request, struct window *window, struct remote remote,
                              struct op *op, struct buffer origin, struct buffer result);

STAND_IN(epoch_fence);
STAND_IN(epoch_complete);
STAND_IN(epoch_wait);
STAND_IN(epoch_test);
STAND_IN(epoch_unlock);
STAND_IN(epoch_unlock_all);
STAND_IN(epoch_flush);
STAND_IN(epoch_flush_all);
int checked_epoch_post(struct window *window, struct group *group, int assertions);

/* A binding has completed the operations on a target at the origin, and may free their buffers. */
void check_note_settled(const struct window *window, int rank);
