#include "mpiexec/stdio/pipes.h"

#include "base/list.h"
#include "job/launch/bootstrap.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct queued {
    struct list link;
    struct parcel *parcel;
};

static int front, answers_due;
static struct list queue = {&queue, &queue};
static void (*on_answer)(const struct parcel *);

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

/* The death of the front process is dealt with elsewhere. */
static bool send_parcel(int channel, const struct parcel *parcel) {
    int ends[] = {parcel->pipes.out, parcel->pipes.err};
    if (bootstrap_send(channel, parcel, sizeof *parcel + parcel->length,
                       parcel->kind == PARCEL_PIPES ? ends : NULL) ||
        errno == EPIPE || errno == ECONNRESET)
        return true;
    if (errno != EAGAIN) err(EXIT_FAILURE, "cannot hand over a rank's output");
    return false;
}

static void serve_channel(void *subject) {
    LIST_FOR_EACH (link, &queue) {
        struct queued *next = CONTAINER_OF(link, struct queued, link);
        if (!send_parcel(front, next->parcel)) break;
        if (next->parcel->kind == PARCEL_PIPES) pipes_close(next->parcel->pipes);
        answers_due += next->parcel->length > 0;
        list_remove(link);
        free(next->parcel);
        free(next);
    }
    for (const struct parcel *answer; answers_due; answers_due--) {
        if (!(answer = pipes_receive(front))) {
            if (errno != EAGAIN) answers_due = 0;
            break;
        }
        on_answer(answer);
    }
    uint32_t events = (answers_due ? EPOLLIN : 0) | (list_is_empty(&queue) ? 0 : EPOLLOUT);
    events_forget(front);
    if (events) events_watch(front, events, serve_channel, subject);
}

static void enqueue(struct parcel head, const char *bytes) {
    bool was_empty = list_is_empty(&queue);
    struct queued *last = must_allocate(1, sizeof *last);
    last->parcel = must_allocate(1, sizeof head + head.length);
    *last->parcel = head;
    if (head.length) memcpy(last->parcel + 1, bytes, head.length);
    list_append(&queue, &last->link);
    if (was_empty) serve_channel(NULL);
}

void pipes_hand_over(int rank, struct pipes reading) {
    enqueue((struct parcel){PARCEL_PIPES, rank, .pipes = reading}, NULL);
}

void pipes_send_piece(struct parcel piece, const char *bytes,
                      void (*take_answer)(const struct parcel *)) {
    on_answer = take_answer;
    enqueue(piece, bytes);
}

void pipes_say(const char *text) {
    struct pipes reading, writing = pipes_open(true, &reading);
    fcntl(writing.err, F_SETFL, O_NONBLOCK);
    dprintf(writing.err, "%s", text);
    pipes_close(writing);
    pipes_hand_over(PIPES_NO_RANK, reading);
}

/* Closing the channel with an answer unread would lose what the front process has yet to read. */
bool pipes_are_handed_over(void) { return list_is_empty(&queue) && !answers_due; }

const struct parcel *pipes_receive(int channel) {
    static struct parcel *parcel;
    if (!parcel) parcel = must_allocate(1, sizeof *parcel + PIECE_LIMIT);
    int ends[2];
    if (!bootstrap_receive(channel, parcel, sizeof *parcel + PIECE_LIMIT, ends)) {
        if (errno == ECONNRESET || errno == EAGAIN) return NULL;
        err(EXIT_FAILURE, "cannot take over a rank's output");
    }
    if (parcel->kind != PARCEL_PIPES) return parcel;
    bool are_merged = parcel->pipes.out == parcel->pipes.err;
    if (are_merged) close(ends[0]);
    parcel->pipes = (struct pipes){ends[are_merged], ends[1]};
    return parcel;
}

bool pipes_answer(int channel, struct parcel answer) { return send_parcel(channel, &answer); }
