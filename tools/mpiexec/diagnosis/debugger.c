#include "mpiexec/diagnosis/debugger.h"

#include "mpiexec/agents/agent.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/fail.h"
#include "mpiexec/options/options.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#define EXPORTED __attribute__((used, visibility("default")))

enum { MPIR_DEBUG_SPAWNED = 1 };

typedef struct {
    const char *host_name, *executable_name;
    volatile int pid;
} MPIR_PROCDESC;

EXPORTED MPIR_PROCDESC *MPIR_proctable;
EXPORTED int MPIR_proctable_size;
EXPORTED volatile int MPIR_being_debugged, MPIR_debug_state;

/* These speak by existing: mpiexec is no rank, and ranks go on without being attached to. */
EXPORTED int MPIR_i_am_starter, MPIR_partial_attach_ok;

EXPORTED NOINLINE void MPIR_Breakpoint(void);
void MPIR_Breakpoint(void) { __asm__ volatile("" ::: "memory"); }

static void publish(void) {
    MPIR_proctable_size = options.plan.rank_count;
    MPIR_debug_state = MPIR_DEBUG_SPAWNED;
}

void debugger_prepare(void) {
    struct plan *plan = &options.plan;
    MPIR_proctable = mmap(NULL, (size_t)plan->rank_count * sizeof *MPIR_proctable,
                          PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (MPIR_proctable == MAP_FAILED) fail_to("make the table of processes");
    int rank = 0;
    for (const struct app *app = plan->apps; app < plan->apps + plan->app_count; app++)
        for (int end = rank + app->rank_count; rank < end; rank++)
            MPIR_proctable[rank] =
                (MPIR_PROCDESC){options_host_name(rank), *app->arguments.entries, 0};
    plan->is_held = MPIR_being_debugged;
    if (!plan->is_held) publish();
}

void debugger_note_process(const struct launch *launch, int rank, pid_t process) {
    if (MPIR_proctable)
        MPIR_proctable[rank].pid = process;
    else
        tree_send_up(launch_message(launch, MESSAGE_STARTED, rank, process));
}

void debugger_meet(int agent_line) {
    for (int rank = 0; rank < options.plan.rank_count; rank++)
        while (!MPIR_proctable[rank].pid)
            if (poll(&(struct pollfd){.fd = agent_line, .events = POLLIN}, 1, 10) > 0) return;
    publish();
    MPIR_Breakpoint();
    send(agent_line, &(char){FRONT_RELEASES_RANKS}, 1, MSG_NOSIGNAL);
}
