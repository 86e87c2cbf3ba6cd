#include "mpiexec/diagnosis/status.h"

#include "base/clock.h"
#include "job/launch/bootstrap.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

struct asker {
    struct asker *next;
    int connection; /* -1 if it is another watcher */
    int agent;
    uint8_t style;
};

static int listener, job_number;
static struct asker *askers;

static void take_question(void *subject) {
    struct asker *asker = subject;
    events_forget(asker->connection);
    if (recv(asker->connection, &asker->style, 1, MSG_DONTWAIT) == 1) {
        asker->next = askers;
        askers = asker;
        tree_send_up((struct message){MESSAGE_STATUS_WANTED, .rank = tree_own_agent(),
                                      .number = asker->style});
        return;
    }
    close(asker->connection);
    free(asker);
}

static void take_call(void *subject __attribute__((unused))) {
    int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (connection < 0) return;
    if (bootstrap_peer(connection) < 0) {
        close(connection);
        return;
    }
    struct asker *asker = must_allocate(1, sizeof *asker);
    asker->connection = connection;
    events_watch(connection, EPOLLIN, take_question, asker);
}

void status_listen(int number) {
    job_number = number;
    uint64_t random;
    must((int)getrandom(&random, sizeof random, 0), "draw the job's name");
    char name[64];
    snprintf(name, sizeof name, STATUS_SOCKET_PREFIX "%d-%" PRIx64, job_number, random);
    listener = must(bootstrap_listen(name), "listen for tutti status");
    events_watch(listener, EPOLLIN, take_call, NULL);
}

bool status_is_wanted(void) { return askers; }

static void answer(struct asker *asker, const char *text) {
    if (asker->connection < 0) {
        struct message message = {MESSAGE_STATUS, .number = asker->style};
        tree_send_down(
            asker->agent,
            message_with(message, (struct bytes){(char *)text, .length = strlen(text) + 1}));
    } else {
        int file = memfd_create("tutti-status", MFD_CLOEXEC);
        dprintf(file, "job %d: %s", job_number, text);
        bootstrap_send(asker->connection, "", 1, (int[]){file, file});
        close(file);
        close(asker->connection);
    }
    free(asker);
}

bool status_take(const struct message *message) {
    if (tree_is_root()) {
        struct asker *asker = must_allocate(1, sizeof *asker);
        *asker = (struct asker){askers, -1, message->rank, (uint8_t)message->number};
        askers = asker;
        return true;
    }
    struct reader reader = reader_of(message);
    const char *text = reader_text(&reader);
    for (struct asker **place = &askers, *asker; (asker = *place);) {
        if (asker->style == message->number) {
            *place = asker->next;
            answer(asker, text);
        } else {
            place = &asker->next;
        }
    }
    return !reader.has_failed;
}

void status_tell(const struct launch *launch, int64_t age,
                 char *(*make_report)(enum report_style)) {
    const struct plan *plan = &launch->plan;
    for (struct asker *asker; (asker = askers);) {
        askers = asker->next;
        char *report =
            make_report(asker->style == REPORT_EACH_RANK ? REPORT_EACH_RANK : REPORT_STATUS);
        char *text = must_format("%s on %d rank%s, running for %.1f s\n%s",
                                 *plan->apps->arguments.entries, plan->rank_count,
                                 plan->rank_count == 1 ? "" : "s", (double)age / SECOND, report);
        answer(asker, text);
        free(text);
        free(report);
    }
}
