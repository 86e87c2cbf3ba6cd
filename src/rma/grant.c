/* Granting and releasing the locks of a host's ranks. */
#include "base/clock.h"
#include "rma/active_message.h"

/* So that a stream of overtakers leaves gaps for exclusive requests. */
enum { OVERTAKING_DELAY = 10 * MILLISECOND };

bool grant_try(const struct window *window, const struct target *target, struct ticket ticket) {
    struct ticket_lock *lock = &target->control->lock;
    return ticket_is_up(lock, ticket) &&
           (!ticket.is_exclusive || !window_spans_hosts(window) || ticket_bar_overtakers(lock));
}

static void wake_host(const struct window *window) {
    for (int seat = 0; doorbells_are_armed() && seat < window->host_size; seat++)
        doorbell_ring(process_shown(window_neighbor(window, seat)->process));
}

/* An overtaker that waits has no ticket to show for it. */
void grant_release(const struct window *window, const struct target *target, bool is_exclusive) {
    bool was_barred = is_exclusive && window_spans_hosts(window);
    if (was_barred) ticket_allow_overtakers(&target->control->lock);
    if (ticket_release(&target->control->lock, is_exclusive) || was_barred) wake_host(window);
}

static bool is_granted(struct window *window, const struct target *origin) {
    struct ticket_lock *lock = &window_self(window)->control->lock;
    if (!origin->overtakes_at) return grant_try(window, window_self(window), origin->ticket);
    return (!ticket_is_wanted_exclusively(lock) || clock_nanoseconds() >= origin->overtakes_at) &&
           ticket_overtake(lock);
}

/* Ranks of this host release the lock without a message, so this looks again in every round. */
static bool grant_in_order(struct window *window, struct list *waiters) {
    bool moved = false;
    LIST_FOR_EACH (link, waiters) {
        const struct target *origin = CONTAINER_OF(link, struct target, lock_link);
        if (!is_granted(window, origin)) {
            lane_schedule(window->comm->lane, &window->lock_granter);
            break;
        }
        list_remove(link);
        serve_answer(window, origin, NULL, 0);
        moved = true;
    }
    return moved;
}

bool grant_waiters(struct task *granter) {
    struct window *window = CONTAINER_OF(granter, struct window, lock_granter);
    bool moved = grant_in_order(window, &window->lock_waiters);
    return grant_in_order(window, &window->overtakers) || moved;
}

void grant_take_request(struct window *window, struct target *origin, enum action action) {
    if (!list_is_empty(&origin->lock_link)) return;
    if (action == AM_LOCK_FOR_ALL) {
        origin->overtakes_at = clock_nanoseconds() + OVERTAKING_DELAY;
        list_append(&window->overtakers, &origin->lock_link);
    } else {
        origin->overtakes_at = 0;
        origin->ticket =
            ticket_draw(&window_self(window)->control->lock, action == AM_LOCK_EXCLUSIVE);
        list_append(&window->lock_waiters, &origin->lock_link);
    }
    grant_waiters(&window->lock_granter);
}

void grant_take_release(struct window *window, struct target *origin) {
    if (!origin->overtakes_at)
        grant_release(window, window_self(window), origin->ticket.is_exclusive);
    else if (ticket_end_overtaking(&window_self(window)->control->lock))
        wake_host(window);
    serve_answer(window, origin, NULL, 0);
}
