#include "mpiexec/ranks/launch.h"

#include "mpiexec/agents/rounds.h"
#include "mpiexec/agents/streams.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/diagnosis/deadlock_detector.h"
#include "mpiexec/diagnosis/debugger.h"
#include "mpiexec/diagnosis/findings.h"
#include "mpiexec/diagnosis/leftovers.h"
#include "mpiexec/diagnosis/probe.h"
#include "mpiexec/fail.h"
#include "mpiexec/pmi/barrier.h"
#include "mpiexec/profile/profile.h"
#include "mpiexec/ranks/environment.h"
#include "mpiexec/ranks/ranks.h"
#include "mpiexec/verdict.h"

#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

struct launch *launches;

bool launch_has_rank(const struct launch *launch, int rank) {
    return plan_agent_of(&launch->plan, rank) == tree_own_agent();
}

/* A job's hosts are numbered in the order of their first ranks. */
static void number_hosts(struct launch *launch) {
    const struct plan *plan = &launch->plan;
    int last_agent = tree_own_agent(), host_count = 0;
    for (int rank = 0; rank < plan->rank_count; rank++)
        last_agent = (int)max64(last_agent, plan->agent_of[rank]);
    int32_t *successors = must_allocate((size_t)last_agent + 1, sizeof *successors);
    launch->host_of = must_allocate((size_t)plan->rank_count, sizeof *launch->host_of);
    for (int rank = 0; rank < plan->rank_count; rank++) {
        int32_t *successor = &successors[plan->agent_of[rank]];
        if (!*successor) *successor = ++host_count;
        launch->host_of[rank] = *successor - 1;
    }
    launch->this_host = successors[tree_own_agent()] - 1;
    free(successors);
}

static void launch_open(int number, struct plan plan) {
    struct launch *launch = must_allocate(1, sizeof *launch);
    *launch = (struct launch){.next = launches, .number = number, .plan = plan};
    launches = launch;
    if (plan.agent_of) number_hosts(launch);
    for (int rank = 0; rank < plan.rank_count; rank++)
        launch->local_count += launch_has_rank(launch, rank);
    rounds_open(launch);
    streams_open(launch);
    ranks_start(launch);
}

static void send_to_hosts(int number, struct plan *plan, const struct host **host_of,
                          struct words exported) {
    plan->directory = get_current_dir_name();
    if (!plan->directory) err(EXIT_USAGE, "cannot find the current directory");
    plan->file_mask = (int)umask(0);
    umask((mode_t)plan->file_mask);
    plan->inherited = environment_to_travel(exported);
    plan->agent_of = must_allocate((size_t)plan->rank_count, sizeof *plan->agent_of);
    tree_grow(host_of, plan->rank_count, plan->agent_of);
    struct bytes bytes = {0};
    plan_encode(plan, &bytes);
    tree_send_down(EVERY_AGENT,
                   message_with((struct message){.kind = MESSAGE_JOB, .job = number}, bytes));
    bytes_free(&bytes);
}

void launch_start(struct plan plan, const struct host **host_of, struct words exported) {
    static int job_count;
    must((int)getrandom(&plan.key, sizeof plan.key, 0), "draw the job's key");
    must((int)getrandom(plan.secret, sizeof plan.secret, 0), "draw the job's secret");
    if (host_of) send_to_hosts(job_count, &plan, host_of, exported);
    launch_open(job_count++, plan);
}

static bool take_job(const struct message *message) {
    struct bytes kept = {0};
    bytes_add(&kept, message->payload, message->length);
    struct reader reader = {kept.data ? kept.data : "", kept.length, false};
    struct plan plan = plan_decode(&reader);
    if (reader.has_failed) {
        plan_free(&plan);
        bytes_free(&kept);
        return false;
    }
    umask((mode_t)plan.file_mask);
    launch_open(message->job, plan);
    return true;
}

void launch_release(struct launch *launch) {
    if (tree_is_root()) tree_send_down(EVERY_AGENT, launch_message(launch, MESSAGE_RELEASE, 0, 0));
    launch->plan.is_held = false;
    ranks_release(launch);
}

bool launch_take(const struct message *message) {
    struct launch *launch = launches;
    while (launch && launch->number != message->job) launch = launch->next;
    if (message->kind == MESSAGE_JOB) return !launch && take_job(message);
    if (!launch || !launch->plan.agent_of) return false;
    if (message->rank < 0 || message->rank >= launch->plan.rank_count) return false;
    switch (message->kind) {
    case MESSAGE_SNAPSHOTS: return detector_take(message);
    case MESSAGE_PROFILE: return profile_take(launch, message);
    case MESSAGE_FINDING: return findings_take(message);
    case MESSAGE_LEFTOVERS: return leftovers_take(launch, message);
    case MESSAGE_PMI_ARRIVED:
    case MESSAGE_PMI_OVER: return barrier_take(launch, message);
    case MESSAGE_STARTED:
        debugger_note_process(launch, message->rank, message->number);
        return true;
    case MESSAGE_PROBE: probe_begin(launch, (uint32_t)message->number); return true;
    case MESSAGE_RELEASE: launch_release(launch); return true;
    default: break;
    }
    return message->kind >= MESSAGE_DATA ? streams_take(launch, message)
                                         : rounds_take(launch, message);
}
