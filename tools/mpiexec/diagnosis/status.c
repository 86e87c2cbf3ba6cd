#include "mpiexec/diagnosis/status.h"

#include "base/clock.h"
#include "job/launch/bootstrap.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

struct asker {
    struct asker *next;
    int connection;
    uint8_t style;
};

static int listener;
static struct asker *askers;

static void take_question(void *subject) {
    struct asker *asker = subject;
    events_forget(asker->connection);
    if (recv(asker->connection, &asker->style, 1, MSG_DONTWAIT) == 1) {
        asker->next = askers;
        askers = asker;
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

void status_listen(void) {
    uint64_t random;
    must((int)getrandom(&random, sizeof random, 0), "draw the job's name");
    char name[64];
    snprintf(name, sizeof name, STATUS_SOCKET_PREFIX "%d-%" PRIx64, getppid(), random);
    listener = must(bootstrap_listen(name), "listen for tutti status");
    events_watch(listener, EPOLLIN, take_call, NULL);
}

bool status_is_wanted(void) { return askers; }

void status_tell(const struct launch *launch, int64_t age,
                 char *(*make_report)(enum report_style)) {
    const struct plan *plan = &launch->plan;
    for (struct asker *asker; (asker = askers); free(asker)) {
        askers = asker->next;
        char *report =
            make_report(asker->style == REPORT_EACH_RANK ? REPORT_EACH_RANK : REPORT_STATUS);
        int file = memfd_create("tutti-status", MFD_CLOEXEC);
        dprintf(file, "job %d: %s on %d rank%s, running for %.1f s\n%s", getppid(),
                *plan->apps->arguments.entries, plan->rank_count, plan->rank_count == 1 ? "" : "s",
                (double)age / SECOND, report);
        bootstrap_send(asker->connection, "", 1, (int[]){file, file});
        close(file);
        close(asker->connection);
        free(report);
    }
}
