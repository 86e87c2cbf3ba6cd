#include "mpiexec/agents/tree.h"

#include "base/clock.h"
#include "mpiexec/agents/callback.h"
#include "mpiexec/agents/child.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"

#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static bool is_root, has_said_done;
static int own_agent;
static char *own_host;
static const char *own_interface;
static bool (*take)(const struct message *);

static struct link parent = {.in = -1, .out = -1};
static struct child **children; /* in the order of their numbers, which are consecutive */
static int child_count;
static int64_t next_heartbeat, next_check;

bool tree_is_root(void) { return is_root; }
int tree_own_agent(void) { return own_agent; }
const char *tree_own_host(void) { return own_host; }
const char *tree_own_interface(void) { return own_interface; }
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

static void encode_host(const struct host *host, struct bytes *bytes) {
    bytes_add_text(bytes, host->name);
    bytes_add_text(bytes, host->user ?: "");
    bytes_add_text(bytes, host->interface ?: "");
    bytes_add_number(bytes, host->port);
}

static char *decode_name(struct reader *reader) {
    const char *name = reader_text(reader);
    reader->has_failed |= *name && !hosts_is_name(name);
    return *name ? (char *)name : NULL;
}

/* Its texts stay in the reader's bytes. */
static struct host decode_host(struct reader *reader) {
    struct host host = {.name = decode_name(reader)};
    host.user = decode_name(reader);
    host.interface = decode_name(reader);
    host.port = reader_number(reader, 0, UINT16_MAX);
    reader->has_failed |= !host.name;
    return host;
}

static void start_child(int agent, const struct host *host) {
    children = must_exist(reallocarray(children, (size_t)child_count + 1, sizeof(struct child *)));
    struct child *child = children[child_count++] = child_create(host->name, take_from_child);
    if (remote.system != BATCH_SLURM) child_use_command(child, remote_start(host));
    struct bytes setup = {0};
    remote_encode(&setup);
    encode_host(host, &setup);
    tree_send_down(agent,
                   message_with((struct message){.kind = MESSAGE_SETUP, .number = agent}, setup));
    bytes_free(&setup);
}

static void call_agent(int agent, const struct host *host) {
    if (parent_of(agent) == ROOT_AGENT) return start_child(agent, host);
    struct bytes call = {0};
    encode_host(host, &call);
    tree_send_down(parent_of(agent),
                   message_with((struct message){.kind = MESSAGE_CALL, .number = agent}, call));
    bytes_free(&call);
}

static bool take_callback(const char *host, int connection) {
    static int caller_count;
    for (int i = 0; i < child_count; i++) {
        if (!children[i]->link.is_awaited || strcasecmp(children[i]->host, host) != 0) continue;
        child_take_call(children[i], connection);
        if (++caller_count == child_count) callback_close();
        return true;
    }
    return false;
}

static void start_step(void) {
    struct bytes nodes = {0};
    for (int i = 0; i < child_count; i++) {
        if (i) nodes.data[nodes.length - 1] = ',';
        bytes_add_text(&nodes, children[i]->host);
    }
    struct command *command = remote_start_step(nodes.data, child_count);
    for (int i = 0; i < child_count; i++) child_use_command(children[i], command);
    bytes_free(&nodes);
}

/* In Slurm this host's ranks join the step too, since a network may admit only a step's own. */
void tree_grow(const struct host **host_of, int rank_count, int32_t *agent_of) {
    char *own_node = remote.system == BATCH_SLURM ? batch_own_slurm_node() : NULL;
    if (remote_calls_back()) callback_open(take_callback);
    struct host_numbers agents = {0};
    for (int rank = 0; rank < rank_count; rank++) {
        struct host host = *host_of[rank];
        if (hosts_is_this_one(host.name)) host.name = own_node;
        if (!host.name && host.interface) own_interface = host.interface;
        int known = agents.count;
        agent_of[rank] = host.name ? 1 + host_numbers_find(&agents, host.name) : ROOT_AGENT;
        if (agents.count > known) call_agent(agent_of[rank], &host);
    }
    if (remote.system == BATCH_SLURM) start_step();
    host_numbers_free(&agents);
    free(own_node);
}

void tree_open_port(void) { callback_open(take_callback); }
char *tree_name_watcher(int agent) { return must_format("watcher-%d", agent); }
const struct child *tree_child(int agent) { return child_towards(agent); }

void tree_await_watchers(int count) {
    static struct command none = {.errors = -1};
    for (int agent = 1; agent <= count; agent++) {
        struct host host = {.name = tree_name_watcher(agent)};
        start_child(agent, &host);
        child_use_command(children[agent - 1], &none);
        free(host.name);
    }
}

static bool take_setup(const struct message *message) {
    struct reader reader = reader_of(message);
    remote_decode(&reader);
    struct host host = decode_host(&reader);
    own_host = must_format("%s", remote.only_watches ? hosts_own_name() : host.name ?: "");
    if (host.interface) own_interface = must_format("%s", host.interface);
    own_agent = message->number;
    return message->kind == MESSAGE_SETUP && own_agent > ROOT_AGENT && !reader.has_failed;
}

static bool take_call(const struct message *message) {
    struct reader reader = reader_of(message);
    struct host host = decode_host(&reader);
    if (reader.has_failed || remote.system ||
        message->number != (int64_t)own_agent * remote.fanout + 1 + child_count)
        return false;
    start_child(message->number, &host);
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
    if (remote.only_watches) next_heartbeat = never;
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
        commands_count_second();
    }
    return min64(next_check, next_heartbeat);
}

bool tree_has_process(pid_t pid) { return commands_find(pid); }

void tree_take_exit(pid_t pid, int status) {
    struct command *command = commands_find(pid);
    if (command) command->pid = 0;
    for (int i = 0; command && i < child_count; i++)
        if (children[i]->command == command) child_take_exit(children[i], status);
}

bool tree_cancel_calls(void) {
    bool has_cancelled = false;
    callback_close();
    for (int i = 0; i < child_count; i++) {
        if (children[i]->stage != CHILD_CALLED) continue;
        child_dismiss(children[i]);
        has_cancelled = true;
    }
    return has_cancelled;
}

bool tree_leave(void) {
    for (int i = 0; i < child_count; i++)
        if (children[i]->stage < CHILD_DONE) return false;
    if (!commands_are_over()) return false;
    if (!has_said_done) tree_send_up((struct message){.kind = MESSAGE_DONE});
    has_said_done = true;
    link_flush(&parent);
    return !parent.unsent.length;
}
