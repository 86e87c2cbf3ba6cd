/* A job that must end does so in three steps, since its launcher will kill the watchers too: the
 * root has all collect what their ranks have recorded; it reports; and all dismiss their ranks. */
#include "mpiexec/watcher/watcher.h"

#include "base/clock.h"
#include "job/foreign/deadline.h"
#include "job/foreign/watcher.h"
#include "mpiexec/agents/callback.h"
#include "mpiexec/agents/child.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/diagnosis/deadlock_detector.h"
#include "mpiexec/diagnosis/probe.h"
#include "mpiexec/diagnosis/status.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"
#include "mpiexec/profile/profile.h"
#include "mpiexec/ranks/ranks.h"
#include "mpiexec/ranks/spawn.h"
#include "mpiexec/verdict.h"
#include "mpiexec/watcher/adoption.h"
#include "mpiexec/watcher/detach.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { SECONDS_TO_COLLECT = 5 };

static struct {
    pid_t leader;
    struct words command;
    struct node_header *memory;
    int memory_file, listener, control;
} host;

static struct launch *launch; /* NULL until the root has answered */
static int collected_count;   /* of the root's children */
static int exit_code = -1;    /* once the root has given one */

static void adopt(void) {
    fcntl(host.control, F_SETFL, 0); /* from now on, the ranks' lines tell when to exit */
    launch = adoption_open(host.memory, host.memory_file, host.listener, host.command);
    status_listen(host.leader);
}

static bool take_message(const struct message *message) {
    if (!launch) adopt();
    switch (message->kind) {
    case MESSAGE_KILL:
        ranks_collect_profiles();
        tree_send_up((struct message){.kind = MESSAGE_COLLECTED});
        return true;
    case MESSAGE_COLLECTED: collected_count++; return true;
    case MESSAGE_FINISH: exit_code = message->number & UINT8_MAX; return true;
    case MESSAGE_VERDICT: return verdict_take(message);
    case MESSAGE_STATUS_WANTED:
    case MESSAGE_STATUS: return status_take(message);
    default: return launch_take(message);
    }
}

static int count_children_at(int stage) {
    int count = 0;
    for (int agent = 1; agent < host.memory->host_count; agent++)
        count += (int)tree_child(agent)->stage == stage;
    return count;
}

static void excuse_silent_hosts(void) {
    static int known_count;
    int count = count_children_at(CHILD_DONE) + count_children_at(CHILD_FAILED), ended = 0,
        lost = 0;
    if (count == known_count) return;
    known_count = count;
    for (int rank = 0; rank < launch->plan.rank_count; rank++) {
        const struct child *child = tree_child(launch->host_of[rank]);
        ended += child && child->stage == CHILD_DONE;
        lost += child && child->stage == CHILD_FAILED;
    }
    detector_excuse(ended, lost);
}

static void handle_events(int64_t now, int64_t deadline) {
    deadline = min64(min64(deadline, now + SECOND), tree_check_neighbours(now));
    tree_flush();
    events_handle(deadline);
}

/* Does what is due, and then waits for more. */
static void serve(void) {
    int64_t now = clock_nanoseconds(), deadline = ranks_check_silent_members(now);
    if (tree_is_root()) excuse_silent_hosts();
    deadline = min64(deadline, detector_advance(now));
    deadline = min64(deadline, probe_advance(now));
    bool is_ending = tree_is_root() && verdict_gravity() >= VERDICT_DEATH;
    handle_events(now, is_ending || adoption_is_over(launch, now) ? now : deadline);
}

static void say(const char *lines) { fputs(lines, stderr); }

static void end_job(void) {
    tree_send_down(EVERY_AGENT, (struct message){.kind = MESSAGE_KILL});
    ranks_collect_profiles();
    exit_code = verdict_announce();
    int64_t now = clock_nanoseconds(), deadline = now + (int64_t)SECONDS_TO_COLLECT * SECOND;
    for (; collected_count < count_children_at(CHILD_WORKING) && now < deadline;
         now = clock_nanoseconds())
        handle_events(now, deadline);
    profile_write_files(launch, exit_code);
    deadline_await_reader(STDERR_FILENO);
    tree_send_down(EVERY_AGENT, (struct message){.kind = MESSAGE_FINISH, .number = exit_code});
    tree_flush();
    adoption_dismiss(launch, host.memory, exit_code);
}

static void lead(void) {
    adopt();
    tree_await_watchers(host.memory->host_count - 1);
    detector_open(launch, say);
    while (verdict_gravity() < VERDICT_DEATH && !adoption_is_over(launch, clock_nanoseconds()))
        serve();
    while (verdict_gravity() < VERDICT_DEATH && launch->plan.is_profiled &&
           count_children_at(CHILD_CALLED) + count_children_at(CHILD_WORKING))
        handle_events(clock_nanoseconds(), never);
    verdict_escalate();
    if (verdict_is_fatal())
        end_job();
    else
        profile_write_files(launch, EXIT_SUCCESS);
}

static void follow(void) {
    while (!tree_own_host() && !tree_has_lost_parent()) handle_events(clock_nanoseconds(), never);
    if (tree_has_lost_parent()) return;
    if (!launch) adopt();
    while (exit_code < 0 && !tree_has_lost_parent() &&
           !adoption_is_over(launch, clock_nanoseconds()))
        serve();
    if (exit_code >= 0) return adoption_dismiss(launch, host.memory, exit_code);
    tree_leave();
    while (!tree_has_lost_parent() && launch->plan.is_profiled) /* until the root has it all */
        handle_events(clock_nanoseconds(), never);
}

/* Makes the connection this process's stdin and stdout. */
static void call_root(struct watcher_invitation invitation) {
    invitation.text[sizeof invitation.text - 1] = '\0';
    char *rest = invitation.text, *root = strsep(&rest, " ");
    int ends[2];
    if (!rest || pipe(ends)) _exit(EXIT_FAILURE);
    dprintf(ends[1], "%s %s", hosts_is_this_one(root) ? "localhost" : root, rest);
    close(ends[1]);
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
    callback_dial("-", tree_name_watcher(host.memory->this_host));
}

static struct watcher_invitation take_brief(void) {
    struct watcher_brief brief = {0};
    struct bootstrap_version version = bootstrap_version();
    int descriptors[2] = {-1, -1};
    if (!bootstrap_receive(host.control, &brief, sizeof brief, descriptors) ||
        memcmp(&brief.version, &version, sizeof version) != 0 ||
        node_memory_map(descriptors[BRIEF_MEMORY], &host.memory))
        _exit(EXIT_FAILURE);
    host.memory_file = descriptors[BRIEF_MEMORY];
    host.listener = descriptors[BRIEF_LISTENER];
    return brief.invitation;
}

static void invite(bool spans_hosts) {
    struct plan plan = {.rank_count = 1};
    profile_read_environment();
    profile_conclude_options(&plan);
    profile_note_command(host.command.entries);
    struct watcher_invitation invitation = {"", plan.is_profiled, plan.trace_capacity};
    if (spans_hosts) {
        tree_open_port();
        snprintf(invitation.text, sizeof invitation.text, "%s", callback_invitation());
    }
    bootstrap_send(host.control, &invitation, sizeof invitation, NULL);
}

void watcher_run(const char *role) {
    program_invocation_short_name = "tutti";
    host.leader = getppid();
    if (fork()) return;
    host.control = detach_from_rank();
    host.command = detach_read_command(host.leader);
    spawn_note_inheritance();
    events_open();
    remote_configure_watchers();
    if (role) invite(!strcmp(role, WATCHER_INVITES));
    struct watcher_invitation invitation = take_brief();
    bool is_root = host.memory->this_host == 0;
    if (!is_root) {
        detach_stream(STDERR_FILENO);
        detach_die_with_rank(host.control);
        call_root(invitation);
    }
    tree_open(is_root, take_message);
    if (is_root)
        lead();
    else
        follow();
    _exit(EXIT_SUCCESS);
}
