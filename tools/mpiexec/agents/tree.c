#include "mpiexec/agents/tree.h"

#include "base/clock.h"
#include "mpiexec/agents/child.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"
#include "mpiexec/plan/hosts.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool is_root, has_said_done;
static int own_agent;
static char *own_host;
static bool (*take)(const struct message *);

static struct link parent = {.in = -1, .out = -1};
static struct child **children; /* in the order of their numbers, which are consecutive */
static int child_count;
static int64_t next_heartbeat, next_check;

bool tree_is_root(void) { return is_root; }
int tree_own_agent(void) { return own_agent; }
const char *tree_own_host(void) { return own_host; }
bool tree_has_lost_parent(void) { return !is_root && parent.in < 0; }

static int parent_of(int agent) { return (agent - 1) / remote.fanout; }

static struct child *child_towards(int agent) {
    while (agent > own_agent && parent_of(agent) != own_agent) agent = parent_of(agent);
    if (agent <= own_agent) return NULL;
    int index = (agent - 1) % remote.fanout;
    return index < child_count ? children[index] : NULL;
}

void tree_send_up(struct message message) { link_send(&parent, &message); }

void tree_send_down(int to, struct message message) {
    message.to = to;
    struct child *child = child_towards(to);
    if (child) link_send(&child->link, &message);
    for (int i = 0; to == EVERY_AGENT && i < child_count; i++)
        link_send(&children[i]->link, &message);
}

static bool take_from_child(const struct message *message) {
    if (message->kind < MESSAGE_VERDICT) return false;
    if (is_root) return take(message);
    tree_send_up(*message);
    return true;
}

static void start_child(int agent, const char *host) {
    children = must_exist(reallocarray(children, (size_t)child_count + 1, sizeof(struct child *)));
    children[child_count++] = child_start(host, take_from_child);
    struct bytes setup = {0};
    remote_encode(&setup);
    bytes_add_text(&setup, host);
    tree_send_down(agent,
                   message_with((struct message){.kind = MESSAGE_SETUP, .number = agent}, setup));
    bytes_free(&setup);
}

static void call_agent(int agent, const char *host) {
    if (parent_of(agent) == ROOT_AGENT)
        start_child(agent, host);
    else
        tree_send_down(parent_of(agent), (struct message){.kind = MESSAGE_CALL,
                                                          .number = agent,
                                                          .payload = host,
                                                          .length = (uint32_t)strlen(host) + 1});
}

int tree_agent_on(const char *host) {
    static struct host_numbers agents;
    if (hosts_is_this_one(host)) return ROOT_AGENT;
    int known = agents.count, agent = 1 + host_numbers_find(&agents, host);
    if (agents.count > known) call_agent(agent, host);
    return agent;
}

static bool take_setup(const struct message *message) {
    struct reader reader = reader_of(message);
    remote_decode(&reader);
    own_host = must_format("%s", reader_text(&reader));
    own_agent = message->number;
    return message->kind == MESSAGE_SETUP && own_agent > ROOT_AGENT && !reader.has_failed;
}

static bool take_call(const struct message *message) {
    struct reader reader = reader_of(message);
    const char *host = reader_text(&reader);
    if (!hosts_is_name(host) ||
        message->number != (int64_t)own_agent * remote.fanout + 1 + child_count)
        return false;
    start_child(message->number, host);
    return true;
}

static bool take_from_parent(void *subject __attribute__((unused)), const struct message *message) {
    if (!own_host) return take_setup(message);
    if (message->kind == MESSAGE_HEARTBEAT) return true;
    tree_send_down(message->to, *message);
    if (message->to != own_agent && message->to != EVERY_AGENT) return true;
    return message->kind == MESSAGE_CALL ? take_call(message) : take(message);
}

static void hear_parent(void *subject __attribute__((unused))) {
    parent.silent_seconds = 0;
    if (link_receive(&parent) == 0) {
        link_close(&parent);
    } else if (!link_deliver(&parent, take_from_parent, NULL)) {
        warnx("the agent was sent something that is no message of Tutti's");
        link_close(&parent);
    }
}

/* Moves a standard stream out of the reach of ranks and of stray output. */
static int take_over(int stream) {
    int moved = must(fcntl(stream, F_DUPFD_CLOEXEC, 0), "take over a standard stream");
    int nothing = must(open("/dev/null", O_RDWR), "open /dev/null");
    dup2(nothing, stream);
    close(nothing);
    return moved;
}

void tree_open(bool as_root, bool (*taker)(const struct message *)) {
    is_root = as_root;
    take = taker;
    if (is_root) return;
    int in = take_over(STDIN_FILENO), out = take_over(STDOUT_FILENO);
    link_open(&parent, in, out, hear_parent, NULL);
    char *greeting = child_greeting();
    bytes_add(&parent.unsent, greeting, strlen(greeting));
    free(greeting);
}

void tree_flush(void) {
    int64_t now = clock_nanoseconds();
    if (now >= next_heartbeat) {
        next_heartbeat = now + SECOND;
        struct message heartbeat = {.kind = MESSAGE_HEARTBEAT};
        if (!has_said_done) tree_send_up(heartbeat);
        tree_send_down(EVERY_AGENT, heartbeat);
    }
    link_flush(&parent);
    for (int i = 0; i < child_count; i++) child_flush(children[i]);
}

/* Silence is counted in seconds that this agent was there to see, so that a job which is frozen as
 * a whole, as by `scontrol suspend`, goes on afterwards. */
int64_t tree_check_neighbours(int64_t now) {
    if (is_root && !child_count) return never;
    if (now >= next_check) {
        next_check = now + SECOND;
        int limit = own_host ? remote.host_timeout : remote.launch_timeout;
        if (!is_root && parent.silent_seconds++ >= limit) link_close(&parent);
        for (int i = 0; i < child_count; i++) child_count_second(children[i]);
    }
    return min64(next_check, next_heartbeat);
}

static struct child *child_with(pid_t pid) {
    for (int i = 0; i < child_count; i++)
        if (children[i]->command.pid == pid) return children[i];
    return NULL;
}

bool tree_has_process(pid_t pid) { return child_with(pid); }

void tree_take_exit(pid_t pid, int status) {
    struct child *child = child_with(pid);
    if (child) child_take_exit(child, status);
}

bool tree_cancel_calls(void) {
    bool has_cancelled = false;
    for (int i = 0; i < child_count; i++) {
        if (children[i]->stage != CHILD_CALLED) continue;
        child_dismiss(children[i]);
        has_cancelled = true;
    }
    return has_cancelled;
}

bool tree_leave(void) {
    for (int i = 0; i < child_count; i++)
        if (children[i]->command.pid) return false;
    if (!has_said_done) tree_send_up((struct message){.kind = MESSAGE_DONE});
    has_said_done = true;
    link_flush(&parent);
    return !parent.unsent.length;
}
