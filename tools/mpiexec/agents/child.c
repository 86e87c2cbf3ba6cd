#include "mpiexec/agents/child.h"

#include "job/launch/bootstrap.h"
#include "mpiexec/fail.h"
#include "mpiexec/verdict.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_GREETING = 128, SECONDS_TO_EXIT = 2 };

/* Stays the same in every version. It follows whatever login scripts print. */
static const char greeting_start[] = "\1Tutti agent ";

char *child_greeting(void) {
    return must_format("%s%s\n", greeting_start, bootstrap_version().text);
}

/* A batch system's command is left to end with its agents, which need no more than their links. */
void child_dismiss(struct child *child) {
    if (child->stage < CHILD_DONE) {
        child->stage = CHILD_FAILED;
        child->command->user_count--;
    }
    link_close(&child->link);
    if (!remote_calls_back()) command_kill(child->command);
}

static void skip_chatter(struct child *child, size_t length) {
    command_note_said(child->command, child->link.received.data, length);
    bytes_drop_first(&child->link.received, length);
}

/* Frees `event`, which says what the command did. */
static void fail(struct child *child, char *event) {
    if (child->stage == CHILD_CALLED) skip_chatter(child, child->link.received.length);
    char *said = command_what_it_said(child->command);
    if (child->stage < CHILD_DONE && !remote.only_watches)
        verdict_record(VERDICT_FATAL, EXIT_FAILURE, "%s host %s: `%s` %s%s%s",
                       child->stage == CHILD_CALLED ? "cannot start on" : "lost", child->host,
                       child->command->text, event, *said ? "; it said: " : "", said);
    free(said);
    free(event);
    child_dismiss(child);
}

static void look_for_greeting(struct child *child) {
    struct bytes *received = &child->link.received;
    char *start = memmem(received->data, received->length, greeting_start, strlen(greeting_start));
    if (start) skip_chatter(child, (size_t)(start - received->data));
    char *end = start ? memchr(received->data, '\n', received->length) : NULL;
    if (!end) {
        if (received->length > MOST_GREETING) skip_chatter(child, received->length - MOST_GREETING);
        return;
    }
    *end = '\0';
    struct bootstrap_version own = bootstrap_version();
    const char *version = received->data + strlen(greeting_start);
    if (strcmp(version, own.text) != 0) {
        char *event = must_format("ran Tutti %.48s, but this is Tutti %s", version, own.text);
        received->length = child->command->said.length = 0;
        fail(child, event);
        return;
    }
    bytes_drop_first(received, (size_t)(end + 1 - received->data));
    if (!remote_calls_back()) child->command->said.length = 0;
    child->stage = CHILD_WORKING;
}

static bool take_message(void *subject, const struct message *message) {
    struct child *child = subject;
    if (message->kind == MESSAGE_DONE && child->stage == CHILD_WORKING) {
        child->stage = CHILD_DONE;
        child->command->user_count--;
    }
    return message->kind == MESSAGE_DONE || message->kind == MESSAGE_HEARTBEAT ||
           child->take(message);
}

/* Returns whether there may be more. */
static bool receive(struct child *child) {
    int64_t length = link_receive(&child->link);
    if (length > 0 && child->stage == CHILD_CALLED) look_for_greeting(child);
    if (length > 0 && child->stage == CHILD_WORKING) {
        child->link.silent_seconds = 0;
        if (!link_deliver(&child->link, take_message, child))
            fail(child, must_format("wrote something that is no message of Tutti's"));
    }
    if (length == 0 && remote_calls_back()) fail(child, must_format("has lost its agent there"));
    /* The command's exit, which tells more, is about to follow. */
    if (length == 0 || child->stage == CHILD_DONE) {
        if (child->stage == CHILD_CALLED) skip_chatter(child, child->link.received.length);
        link_close(&child->link);
        child->link.silent_seconds = 0;
    }
    return length > 0 && child->link.in >= 0;
}

static void hear(void *child) { receive(child); }

struct child *child_create(const char *host, bool (*take)(const struct message *)) {
    struct child *child = must_allocate(1, sizeof *child);
    *child = (struct child){.host = must_format("%s", host),
                            .link = {.in = -1, .out = -1, .is_awaited = true},
                            .take = take};
    return child;
}

void child_use_command(struct child *child, struct command *command) {
    child->command = command;
    command->user_count++;
    if (!remote_calls_back()) link_open(&child->link, command->output, command->input, hear, child);
}

void child_take_call(struct child *child, int connection) {
    int out = must(fcntl(connection, F_DUPFD_CLOEXEC, 0), "accept an agent's call");
    link_open(&child->link, connection, out, hear, child);
}

/* Until the greeting, a login script might read what was sent, or another version misread it. */
void child_flush(struct child *child) {
    if (child->stage == CHILD_WORKING) link_flush(&child->link);
}

void child_count_second(struct child *child) {
    if (remote_calls_back() ? child->stage >= CHILD_DONE : !child->command->pid) return;
    int seconds = child->link.silent_seconds++;
    if (child->link.in < 0 && !child->link.is_awaited && seconds >= SECONDS_TO_EXIT)
        fail(child, must_format("closed its output"));
    else if (child->stage == CHILD_CALLED && seconds >= remote.launch_timeout)
        fail(child, must_format("gave no answer in %d s (TUTTI_LAUNCH_TIMEOUT)", seconds));
    else if (child->stage == CHILD_WORKING && seconds >= remote.host_timeout)
        fail(child, must_format("has been silent for %d s (TUTTI_HOST_TIMEOUT)", seconds));
}

void child_take_exit(struct child *child, int status) {
    while (child->link.in >= 0 && receive(child)) continue;
    if (remote_calls_back() && child->stage != CHILD_CALLED) return; /* its link will tell */
    fail(child, WIFSIGNALED(status)
                    ? must_format("was killed by %s", verdict_signal_name(WTERMSIG(status)))
                    : must_format("exited with code %d", WEXITSTATUS(status)));
}
