#include "mpiexec/signals/interrupt.h"

#include "base/clock.h"
#include "base/kernel_text.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"
#include "mpiexec/ranks/descendants.h"
#include "mpiexec/ranks/ranks.h"
#include "mpiexec/verdict.h"

#include <signal.h>
#include <string.h>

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
static bool has_reached_all(void) {
    return sources & INTERRUPT_DIRECT && sources & INTERRUPT_FRONT;
}

static void pass_on(void) {
    pass_on_at = never;
    if (has_reached_all()) return;
    ranks_signal_wrappers(ending_signal); /* first, or a shell would remark on its child's death */
    ranks_signal(ending_signal);
}

static bool ignores(pid_t pid, int signal) {
    static const char label[] = "SigIgn:";
    struct kernel_text status;
    const char *line = strstr(kernel_text_read(&status, "/proc/%d/status", pid), label);
    return line && strtoull(line + strlen(label), NULL, 16) >> (signal - 1) & 1;
}

/* An orphan keeps its number until this process reaps it, and then drops out of the list. */
bool interrupt_awaits_orphans(void) {
    static pid_t known[DESCENDANTS_AT_ONCE];
    static int known_count;
    if (verdict_is_fatal() || verdict_gravity() < VERDICT_DEATH || !verdict_signal()) return false;
    pid_t orphans[DESCENDANTS_AT_ONCE];
    int count = descendants_list_children(tree_has_process, orphans), heeding = 0;
    if (!ending_signal || pass_on_at != never) return count > 0;
    for (int i = 0; i < count; i++) {
        bool has_it = has_reached_all();
        for (int j = 0; j < known_count; j++) has_it |= known[j] == orphans[i];
        heeding += !ignores(orphans[i], ending_signal);
        if (!has_it) kill(orphans[i], ending_signal);
    }
    memcpy(known, orphans, (size_t)count * sizeof *known);
    known_count = count;
    return heeding > 0;
}

int64_t interrupt_advance(int64_t now) {
    if (verdict_gravity() == VERDICT_INTERRUPTED && !ending_signal)
        interrupt_take(verdict_signal(), INTERRUPT_ELSEWHERE);
    if (now >= pass_on_at) pass_on();
    ranks_retire_last();
    if (!tree_is_root() || verdict_gravity() != VERDICT_DEATH) return pass_on_at;
    if (escalate_at == never) escalate_at = now + PATIENCE_WITH_DEATH;
    if (now >= escalate_at) verdict_escalate();
    return escalate_at;
}
