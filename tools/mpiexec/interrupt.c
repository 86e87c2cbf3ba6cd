#include "interrupt.h"

#include "base/clock.h"
#include "events.h"
#include "fail.h"
#include "ranks.h"
#include "tree.h"
#include "verdict.h"

enum {
    /* Whoever signals every process does so one after another. This allows for that on a host, */
    GATHERING_TIME = 250 * MILLISECOND,
    /* and this for a rank that dies of the signal before any agent has had it. */
    PATIENCE_WITH_DEATH = 500 * MILLISECOND,
};

static int ending_signal;
static unsigned sources;
static int64_t pass_on_at = never, escalate_at = never;

void interrupt_take(int signal, enum interrupt_source source) {
    sources |= source;
    if (ending_signal || verdict_is_fatal()) return;
    ending_signal = signal;
    pass_on_at = clock_nanoseconds() + GATHERING_TIME;
    verdict_record(VERDICT_INTERRUPTED, EXIT_SIGNAL_BASE + signal,
                   "the job was ended by signal %d, %s", signal, verdict_signal_name(signal));
    if (tree_is_root())
        tree_send_down(EVERY_AGENT, (struct message){.kind = MESSAGE_SIGNAL, .number = signal});
    if (tree_cancel_calls())
        verdict_record(VERDICT_FATAL, EXIT_FAILURE, "the start of its hosts was called off");
}

/* What reached both of mpiexec's processes was sent to the ranks too. To a rank, a copy from here
 * would be a second signal, which many programs take as an order to give up. */
static void pass_on(void) {
    pass_on_at = never;
    if (sources & INTERRUPT_DIRECT && sources & INTERRUPT_FRONT) return;
    ranks_signal_wrappers(ending_signal); /* first, or a shell would remark on its child's death */
    ranks_signal(ending_signal);
}

int64_t interrupt_advance(int64_t now) {
    if (verdict_gravity() == VERDICT_INTERRUPTED && !ending_signal)
        interrupt_take(verdict_signal(), INTERRUPT_ELSEWHERE);
    if (now >= pass_on_at) pass_on();
    if (!tree_is_root() || verdict_gravity() != VERDICT_DEATH) return pass_on_at;
    if (escalate_at == never) escalate_at = now + PATIENCE_WITH_DEATH;
    if (now >= escalate_at) verdict_escalate();
    return escalate_at;
}
