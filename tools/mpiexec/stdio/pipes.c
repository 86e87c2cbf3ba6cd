#include "mpiexec/stdio/pipes.h"

#include "job/launch/bootstrap.h"
#include "mpiexec/agents/message.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct handover {
    int rank;
    struct pipes pipes;
};

static int front;
static struct bytes queue; /* of handovers */

bool pipes_should_merge(void) {
    struct stat out, errors;
    return !fstat(STDOUT_FILENO, &out) && !fstat(STDERR_FILENO, &errors) &&
           out.st_dev == errors.st_dev && out.st_ino == errors.st_ino;
}

struct pipes pipes_open(bool merged, struct pipes *reading) {
    int out[2], errors[2];
    must(pipe2(errors, O_CLOEXEC), "open a pipe");
    if (!merged) must(pipe2(out, O_CLOEXEC), "open a pipe");
    const int *output = merged ? errors : out;
    *reading = (struct pipes){output[0], errors[0]};
    return (struct pipes){output[1], errors[1]};
}

void pipes_close(struct pipes pipes) {
    close(pipes.out);
    if (pipes.err != pipes.out) close(pipes.err);
}

void pipes_use_channel(int channel) { front = channel; }

static void send_queue(void *subject) {
    while (queue.length) {
        const struct handover *next = (const struct handover *)queue.data;
        int ends[] = {next->pipes.out, next->pipes.err};
        /* The death of the front process is dealt with elsewhere. */
        if (!bootstrap_send(front, next, sizeof *next, ends) && errno != EPIPE &&
            errno != ECONNRESET) {
            if (errno != EAGAIN) err(EXIT_FAILURE, "cannot hand over a rank's pipes");
            events_watch(front, EPOLLOUT, send_queue, subject);
            return;
        }
        pipes_close(next->pipes);
        bytes_drop_first(&queue, sizeof *next);
    }
    events_forget(front);
}

void pipes_hand_over(int rank, struct pipes reading) {
    bytes_add(&queue, &(struct handover){rank, reading}, sizeof(struct handover));
    send_queue(NULL);
}

void pipes_say(const char *text) {
    struct pipes reading, writing = pipes_open(true, &reading);
    fcntl(writing.err, F_SETFL, O_NONBLOCK);
    dprintf(writing.err, "%s", text);
    pipes_close(writing);
    pipes_hand_over(PIPES_NO_RANK, reading);
}

bool pipes_are_handed_over(void) { return !queue.length; }

bool pipes_receive(int channel, int *rank, struct pipes *reading) {
    struct handover sent;
    int ends[2];
    if (!bootstrap_receive(channel, &sent, sizeof sent, ends)) {
        if (errno == ECONNRESET || errno == EAGAIN) return false;
        err(EXIT_FAILURE, "cannot take over a rank's pipes");
    }
    bool are_merged = sent.pipes.out == sent.pipes.err;
    if (are_merged) close(ends[0]);
    *rank = sent.rank;
    *reading = (struct pipes){ends[are_merged], ends[1]};
    return true;
}
