#include "mpiexec/agents/child.h"

#include "job/launch/bootstrap.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"
#include "mpiexec/verdict.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_SAID = 600, MOST_GREETING = 128, SECONDS_TO_EXIT = 2 };

/* Stays the same in every version. It follows whatever login scripts print. */
static const char greeting_start[] = "\1Tutti agent ";

char *child_greeting(void) {
    return must_format("%s%s\n", greeting_start, bootstrap_version().text);
}

static void note_said(struct child *child, const char *text, size_t length) {
    bytes_add(&child->said, text, length);
    if (child->said.length > MOST_SAID)
        bytes_drop_first(&child->said, child->said.length - MOST_SAID);
}

static void hear_errors(void *subject) {
    struct child *child = subject;
    char text[64 * KIB];
    ssize_t length = read(child->command.errors, text, sizeof text);
    if (length > 0)
        note_said(child, text, (size_t)length);
    else if (length == 0 || errno != EAGAIN)
        events_close(&child->command.errors);
}

/* On one line, and with nothing that a terminal would obey. */
static const char *what_it_said(struct child *child) {
    if (child->command.errors >= 0) hear_errors(child);
    bytes_add(&child->said, "", 1);
    char *text = child->said.data, *end = text;
    for (size_t i = 0; i < child->said.length; i++) {
        if ((unsigned char)text[i] > ' ')
            *end++ = text[i];
        else if (end > text && end[-1] != ' ')
            *end++ = ' ';
    }
    end[end > text ? -1 : 0] = '\0';
    return text;
}

void child_dismiss(struct child *child) {
    if (child->stage != CHILD_DONE) child->stage = CHILD_FAILED;
    link_close(&child->link);
    events_close(&child->command.errors);
    if (!child->command.pid) return;
    kill(child->command.pid, SIGKILL); /* which may not have made its group yet */
    kill(-child->command.pid, SIGKILL);
}

/* Frees `event`, which says what the command did. */
static void fail(struct child *child, char *event) {
    if (child->stage == CHILD_CALLED)
        note_said(child, child->link.received.data, child->link.received.length);
    const char *said = what_it_said(child);
    if (child->stage < CHILD_DONE)
        verdict_record(VERDICT_FATAL, EXIT_FAILURE, "%s host %s: `%s` %s%s%s",
                       child->stage == CHILD_CALLED ? "cannot start on" : "lost", child->host,
                       child->command.text, event, *said ? "; it said: " : "", said);
    free(event);
    child_dismiss(child);
}

static void skip_chatter(struct child *child, size_t length) {
    note_said(child, child->link.received.data, length);
    bytes_drop_first(&child->link.received, length);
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
        received->length = child->said.length = 0;
        fail(child, event);
        return;
    }
    bytes_drop_first(received, (size_t)(end + 1 - received->data));
    child->said.length = 0;
    child->stage = CHILD_WORKING;
}

static bool take_message(void *subject, const struct message *message) {
    struct child *child = subject;
    if (message->kind == MESSAGE_DONE) child->stage = CHILD_DONE;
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
    /* The command's exit, which tells more, is about to follow. */
    if (length == 0 || child->stage == CHILD_DONE) {
        if (child->stage == CHILD_CALLED) skip_chatter(child, child->link.received.length);
        link_close(&child->link);
        child->link.silent_seconds = 0;
    }
    return length > 0 && child->link.in >= 0;
}

static void hear(void *child) { receive(child); }

struct child *child_start(const char *host, bool (*take)(const struct message *)) {
    struct child *child = must_allocate(1, sizeof *child);
    child->host = must_format("%s", host);
    child->take = take;
    child->command = remote_start(host);
    link_open(&child->link, child->command.output, child->command.input, hear, child);
    fcntl(child->command.errors, F_SETFL, O_NONBLOCK);
    events_watch(child->command.errors, EPOLLIN, hear_errors, child);
    return child;
}

/* Until the greeting, a login script might read what was sent, or another version misread it. */
void child_flush(struct child *child) {
    if (child->stage == CHILD_WORKING) link_flush(&child->link);
}

void child_count_second(struct child *child) {
    if (!child->command.pid) return;
    int seconds = child->link.silent_seconds++;
    if (child->link.in < 0 && seconds >= SECONDS_TO_EXIT)
        fail(child, must_format("closed its output"));
    else if (child->stage == CHILD_CALLED && seconds >= remote.launch_timeout)
        fail(child, must_format("gave no answer in %d s (TUTTI_LAUNCH_TIMEOUT)", seconds));
    else if (child->stage == CHILD_WORKING && seconds >= remote.host_timeout)
        fail(child, must_format("has been silent for %d s (TUTTI_HOST_TIMEOUT)", seconds));
}

void child_take_exit(struct child *child, int status) {
    child->command.pid = 0;
    while (child->link.in >= 0 && receive(child)) continue;
    fail(child, WIFSIGNALED(status)
                    ? must_format("was killed by %s", verdict_signal_name(WTERMSIG(status)))
                    : must_format("exited with code %d", WEXITSTATUS(status)));
}
