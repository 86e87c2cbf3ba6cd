#include "mpiexec/pmi/server.h"

#include "job/foreign/pmi_wire.h"
#include "job/launch/bootstrap.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"
#include "mpiexec/pmi/barrier.h"
#include "mpiexec/pmi/process_mapping.h"
#include "mpiexec/ranks/joining.h"
#include "mpiexec/verdict.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_KEY = 256, MOST_VALUE = 1024 };

/* A word of a request. One that is too long is cut, to a length that the limits refuse. */
struct word {
    char text[MOST_VALUE + 2];
};

static struct word word_of(const struct pmi_line *line, const char *name) {
    struct word word;
    const char *value = pmi_line_value(line, name);
    snprintf(word.text, sizeof word.text, "%.*s", (int)strcspn(value, " "), value);
    return word;
}

/* A client waits for each answer, so there is room for it. */
static PRINTF_LIKE(2) void answer(const struct pmi_client *client, const char *format, ...) {
    struct pmi_line line;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    send(client->socket, line.text, (size_t)length, MSG_NOSIGNAL);
}

static void refuse(struct pmi_client *client, const char *request) {
    verdict_record(VERDICT_FATAL, EXIT_FAILURE,
                   "rank %d has an MPI library other than Tutti, whose request \"%.60s\" mpiexec "
                   "does not serve; it offers PMI 1, without spawning or published names",
                   client->rank, request);
}

static void take_init(struct pmi_client *client, const struct pmi_line *line) {
    if (strcmp(word_of(line, "pmi_version").text, "1") != 0) return refuse(client, line->text);
    if (client->stage == PMI_UNUSED) joining_note_library(client->launch, client->rank, false);
    client->stage = PMI_JOINED;
    answer(client, "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0\n");
}

static void take_put(struct pmi_client *client, const struct pmi_line *line) {
    struct word key = word_of(line, "key"), value = word_of(line, "value");
    bool fits = strlen(key.text) <= MOST_KEY && strlen(value.text) <= MOST_VALUE;
    if (fits) barrier_put(client->launch, key.text, value.text);
    answer(client, "cmd=put_result %s\n", fits ? "rc=0 msg=success" : "rc=-1 msg=too_long");
}

static void take_get(struct pmi_client *client, const struct pmi_line *line) {
    struct word key = word_of(line, "key"), mapping;
    const struct launch *launch = client->launch;
    const char *value = barrier_get(client->launch, key.text);
    if (!strcmp(key.text, "PMI_process_mapping") &&
        process_mapping_write(launch->host_of, launch->plan.rank_count, mapping.text, MOST_VALUE))
        value = mapping.text;
    if (value)
        answer(client, "cmd=get_result rc=0 msg=success value=%.1024s\n", value);
    else
        answer(client, "cmd=get_result rc=-1 msg=key_not_found value=unknown\n");
}

static void take_abort(const struct pmi_client *client, const struct pmi_line *line) {
    int code = (int)strtol(word_of(line, "exitcode").text, NULL, 10);
    verdict_record(VERDICT_FATAL, bootstrap_exit_status(code), "rank %d aborted with code %d",
                   client->rank, code);
}

static bool take_query(const struct pmi_client *client, const char *command) {
    const struct plan *plan = &client->launch->plan;
    if (!strcmp(command, "get_maxes"))
        answer(client, "cmd=maxes kvsname_max=256 keylen_max=%d vallen_max=%d rc=0\n", MOST_KEY,
               MOST_VALUE);
    else if (!strcmp(command, "get_appnum"))
        answer(client, "cmd=appnum appnum=%d rc=0\n", plan_app_of(plan, client->rank));
    else if (!strcmp(command, "get_universe_size"))
        answer(client, "cmd=universe_size size=%d rc=0\n", plan->universe_size);
    else if (!strcmp(command, "get_my_kvsname")) /* libraries make names for the host from it */
        answer(client, "cmd=my_kvsname kvsname=kvs_%" PRIu32 " rc=0\n",
               (uint32_t)(plan->key >> 32));
    else
        return false;
    return true;
}

static void take_request(struct pmi_client *client, const struct pmi_line *line) {
    struct word command = word_of(line, "cmd");
    if (!strcmp(command.text, "init")) return take_init(client, line);
    if (!strcmp(command.text, "abort")) return take_abort(client, line);
    if (client->stage != PMI_JOINED) return refuse(client, line->text);
    if (!strcmp(command.text, "put")) return take_put(client, line);
    if (!strcmp(command.text, "get")) return take_get(client, line);
    if (!strcmp(command.text, "barrier_in")) {
        client->stage = PMI_AT_BARRIER;
        barrier_arrive(client->launch, client->rank);
    } else if (!strcmp(command.text, "finalize")) {
        client->stage = PMI_FINALIZED;
        answer(client, "cmd=finalize_ack rc=0\n");
    } else if (!take_query(client, command.text)) {
        refuse(client, line->text);
    }
}

static void take_lines(struct pmi_client *client) {
    struct bytes *unread = &client->unread;
    for (const char *end; unread->length && (end = memchr(unread->data, '\n', unread->length));) {
        struct pmi_line line;
        snprintf(line.text, sizeof line.text, "%.*s", (int)(end - unread->data), unread->data);
        bytes_drop_first(unread, (size_t)(end + 1 - unread->data));
        take_request(client, &line);
    }
    if (unread->length < PMI_LINE_LIMIT) return;
    refuse(client, "a line of over 8 KiB");
    events_close(&client->socket);
}

void pmi_hear(void *subject) {
    struct pmi_client *client = subject;
    while (client->socket >= 0 && !verdict_is_fatal()) {
        char text[2 * KIB] = "";
        int passed[2] = {-1, -1};
        if (!bootstrap_receive(client->socket, text, sizeof text - 1, passed)) {
            if (errno == EAGAIN) return;
            break;
        }
        if (passed[1] > STDERR_FILENO) {
            close(passed[1]);
            joining_take_connection(client->launch, passed[0]);
        } else {
            bytes_add(&client->unread, text, strlen(text));
            take_lines(client);
        }
    }
    /* A closed socket would have the library complain, just before it is ended anyway. */
    if (verdict_is_fatal()) return events_forget(client->socket);
    events_close(&client->socket);
}

int pmi_open(struct pmi_client *client, struct launch *launch, int rank) {
    int ends[2];
    must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), "open a line to a rank");
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *client = (struct pmi_client){launch, rank, .socket = ends[0]};
    return ends[1];
}

void pmi_serve(struct pmi_client *client) {
    if (client->socket >= 0) events_watch(client->socket, EPOLLIN, pmi_hear, client);
}

void pmi_end_barrier(struct pmi_client *client) {
    if (client->stage != PMI_AT_BARRIER) return;
    client->stage = PMI_JOINED;
    answer(client, "cmd=barrier_out\n");
}
