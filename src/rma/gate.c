#include "rma/gate.h"
#include "job/wait/wait.h"

/* Each side stores and then loads, in sequentially consistent order, so one sees the other. */
bool gate_enter(struct window *window, const struct target *target) {
    if (!gate_is_needed()) return true;
    window_self(window)->control->visited = window_rank_of(window, target) + 1;
    return !target->control->is_closed;
}

void gate_leave(struct window *window) {
    if (gate_is_needed()) window_self(window)->control->visited = 0;
}

static bool is_inside(const struct target *origin, int rank) {
    return origin->control->visited == rank + 1 &&
           process_shown(origin->process)->stage != STAGE_GONE;
}

void gate_close(struct window *window) {
    if (!gate_is_needed()) return;
    window_self(window)->control->is_closed = true;
    struct waiter waiter = {0};
    for (int seat = 0; seat < window->host_size; seat++) {
        const struct target *origin = window_neighbor(window, seat);
        while (is_inside(origin, window->comm->rank)) waiter_pause(&waiter, origin->process, NULL);
    }
}
