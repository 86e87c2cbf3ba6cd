#include "comm/dynamic/spawn.h"

#include "base/clock.h"
#include "comm/construct/members.h"
#include "comm/dynamic/connect.h"
#include "comm/dynamic/handshake.h"
#include "comm/dynamic/offspring.h"
#include "comm/dynamic/spawn_plan.h"
#include "core/errhandler.h"

#include <stdlib.h>

enum { EXIT_CHECK_INTERVAL = 20 * MILLISECOND };

static handle_t parent;

/* A program need not free what it has not made, so leak checkers must find this. */
static struct comm *parent_object __attribute__((used));

static int await_children(const char *port_name, pid_t launcher, int *socket) {
    struct open_port *port;
    int error = ports_find(port_name, &port);
    if (error) return error;
    while (!error && *socket < 0) {
        error = handshake_answer(port, clock_nanoseconds() + EXIT_CHECK_INTERVAL, socket);
        if (!error && *socket < 0) error = offspring_check_running(launcher);
    }
    ports_release(port);
    return error;
}

static int start_children(const struct spawn_plan *plan, int *socket) {
    char port_name[PORT_NAME_BYTES];
    int error = ports_open(NULL, plan->names_hosts, port_name);
    if (error) return error;
    pid_t launcher;
    error = offspring_start(plan->words, port_name, &launcher);
    if (!error) {
        error = await_children(port_name, launcher, socket);
        offspring_adopt(launcher);
    }
    ports_close(port_name);
    return error;
}

/* Tells every rank how many processes were asked for, and which of them start. */
static int share_plan(struct spawn_plan *plan, int root, struct comm *local) {
    int error = members_broadcast(local, &plan->tally, sizeof plan->tally, root);
    if (error || plan->tally.wanted == 0) return error;
    if (local->rank != root) plan->is_started = calloc((size_t)plan->tally.wanted, sizeof(bool));
    if (!plan->is_started) return error_no_memory("the list of spawned processes");
    return members_broadcast(local, plan->is_started, plan->tally.wanted, root);
}

/* Unlike a bare class, a code with a message is the same number in every ABI. */
static void write_codes(const struct spawn_plan *plan, int error, int *codes) {
    int refusal = MPI_SUCCESS;
    if (error)
        refusal = error_new(MPI_ERR_SPAWN, "the process has not started, as the spawn failed");
    else if (plan->tally.started < plan->tally.wanted)
        refusal = error_new(MPI_ERR_SPAWN, "the process was left out, as the key soft allows");
    for (int i = 0; i < plan->tally.wanted; i++)
        codes[i] = !error && plan->is_started[i] ? MPI_SUCCESS : refusal;
}

int comm_spawn(const struct spawn_order *order, int root, struct comm *local, int *codes,
               struct comm **comm) {
    struct spawn_plan plan = {0};
    struct socket_line line = socket_line_create();
    int error = local->rank == root ? spawn_plan_make(order, &plan) : MPI_SUCCESS;
    if (!error && plan.tally.started > 0) error = start_children(&plan, &line.socket);
    int failure = share_plan(&plan, root, local);
    /* After a failure this rank is out of step, and would take one broadcast for another. */
    error = failure ? error ?: failure
                    : leader_share_error((struct leader){root, "root"}, local, error);
    if (!error && plan.tally.started > 0) {
        error = comm_meet_over(&line, root, local, comm);
        if (error) job_let_others_explain();
    }
    if (codes) write_codes(&plan, error, codes);
    spawn_plan_free(&plan);
    return error;
}

static void take_traits(const char *text) {
    char *rest;
    job.app_number = (int)strtol(text, &rest, 10);
    job.slot_count = (int)max64(job.slot_count, strtol(rest + (*rest == ','), &rest, 10));
    errhandler_choose_initial(rest + (*rest == ','));
}

/* The program that a rank runs as a command inherits the variables, but is no rank. */
int spawn_meet_parents(void) {
    const char *port_name = getenv("TUTTI_PARENT"), *app = getenv("TUTTI_SPAWNED_APP");
    if (!port_name || !*port_name || !app || !job_agent) return MPI_SUCCESS;
    take_traits(app);
    struct socket_line line = socket_line_create();
    if (job.rank == 0) line.line.error = handshake_call(port_name, NEVER, &line.socket);
    struct comm *comm = NULL;
    int error = comm_meet_over(&line, 0, &comm_world, &comm);
    if (error) {
        error_add_context(error, "cannot reach the job that spawned this one");
        return error;
    }
    tables_lock();
    error = errhandler_attach(errhandler_initial(), comm)
                ?: object_set_name(&comm->name, "MPI_COMM_PARENT");
    tables_unlock();
    if (error) return comm_finish(comm, error, &comm);
    error = object_publish(&comm->object, HANDLE_COMM);
    if (!error) parent = (parent_object = comm)->object.handle;
    return error;
}

struct comm *spawn_parent(void) {
    return parent ? handle_lookup(parent, HANDLE_COMM) : NULL;
}
