/* Carrying out an operation whose arguments have been checked, by whichever route. */
#pragma once

#include "rma/update.h"

struct transfer {
    struct window *window;
    struct target *target;
    struct buffer operand, result; /* each only where the effect needs it */
    struct buffer remote;          /* its base is an address in the target's process */
    int64_t position, end;         /* what is left to do, in the packed form */
    struct update update;
};

/* Fails if part of the remote buffer, which is within `span`, is outside the window.
 * `is_whole` promises one transfer_run over all of it. */
int transfer_check_range(struct transfer *transfer, struct span span, bool is_whole);

/* On return the operand may be reused. Only ROUTE_MESSAGES leaves work in flight. */
int transfer_run(struct transfer *transfer, struct effect effect, int64_t from, int64_t to);
