#include "job/foreign/pmi_wire.h"

#include "base/error.h"
#include "job/foreign/deadline.h"
#include "job/foreign/store.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int wire = -1;

/* One waiting thread reads, and sorts what it finds into these two boxes. */
static struct box {
    bool is_full;
    struct pmi_line line;
} reply_box, barrier_box;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t reader_is_done = PTHREAD_COND_INITIALIZER;
static bool has_reader;

void pmi_wire_open(int socket) { wire = socket; }

void pmi_wire_close(void) {
    close(wire);
    wire = -1;
}

static int error_lost(void) {
    return error_new(MPI_ERR_OTHER,
                     "the launcher has closed its PMI connection (%s); either the job is ending, "
                     "or this task has already run its one MPI program",
                     strerror(errno));
}

int pmi_wire_send(const char *format, ...) {
    struct pmi_line line;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line.text, sizeof line.text - 1, format, arguments);
    va_end(arguments);
    line.text[length++] = '\n';
    pthread_mutex_lock(&mutex);
    /* A launcher may expect one command from each of its reads, however busy it is. */
    deadline_await_drain(wire, deadline_from_now());
    bool is_sent =
        TEMP_FAILURE_RETRY(send(wire, line.text, (size_t)length, MSG_NOSIGNAL)) == length;
    int error = is_sent ? MPI_SUCCESS : error_lost();
    pthread_mutex_unlock(&mutex);
    return error;
}

const char *pmi_line_value(const struct pmi_line *line, const char *name) {
    size_t length = strlen(name);
    for (const char *word = line->text; *word; word += strspn(word, " ")) {
        if (!strncmp(word, name, length) && word[length] == '=') return word + length + 1;
        word += strcspn(word, " ");
    }
    return "";
}

static bool is_command(const struct pmi_line *line, const char *command) {
    const char *value = pmi_line_value(line, "cmd");
    return strcspn(value, " ") == strlen(command) && !strncmp(value, command, strlen(command));
}

/* Looks before it takes, so that the next line stays in the socket. */
static int read_line(struct pmi_line *line, int64_t deadline, bool is_for_barrier) {
    for (size_t length = 0; length < sizeof line->text;) {
        if (!deadline_await_input(wire, deadline))
            return is_for_barrier ? store_error_late() : deadline_error("the launcher to answer");
        char *rest = line->text + length;
        ssize_t seen = recv(wire, rest, sizeof line->text - length, MSG_PEEK);
        if (seen == 0) errno = ECONNRESET;
        if (seen <= 0) return error_lost();
        char *end = memchr(rest, '\n', (size_t)seen);
        if (recv(wire, rest, (size_t)(end ? end + 1 - rest : seen), 0) < 0) return error_lost();
        length += (size_t)seen;
        if (!end) continue;
        *end = '\0';
        return MPI_SUCCESS;
    }
    return error_new(MPI_ERR_OTHER, "the launcher sent a PMI line of over %d bytes",
                     PMI_LINE_LIMIT);
}

static int fill_a_box(int64_t deadline, bool is_for_barrier) {
    struct pmi_line line = {""};
    has_reader = true;
    pthread_mutex_unlock(&mutex);
    int error = read_line(&line, deadline, is_for_barrier);
    pthread_mutex_lock(&mutex);
    has_reader = false;
    pthread_cond_broadcast(&reader_is_done);
    if (!error)
        *(is_command(&line, "barrier_out") ? &barrier_box : &reply_box) = (struct box){true, line};
    return error;
}

static int take_from(struct box *box, struct pmi_line *line, int64_t deadline) {
    int error = MPI_SUCCESS;
    pthread_mutex_lock(&mutex);
    while (!error && !box->is_full) {
        if (has_reader)
            pthread_cond_wait(&reader_is_done, &mutex);
        else
            error = fill_a_box(deadline, box == &barrier_box);
    }
    *line = box->line;
    box->is_full = false;
    pthread_mutex_unlock(&mutex);
    return error;
}

int pmi_wire_receive(const char *command, struct pmi_line *line) {
    int error = take_from(&reply_box, line, deadline_from_now());
    if (error || is_command(line, command)) return error;
    return error_new(MPI_ERR_OTHER, "the launcher sent \"%.100s\" where PMI calls for cmd=%s",
                     line->text, command);
}

int pmi_wire_await_barrier(int64_t deadline) {
    struct pmi_line line;
    int error = take_from(&barrier_box, &line, deadline);
    const char *result = pmi_line_value(&line, "rc");
    if (error || !*result || *result == '0') return error;
    return error_new(MPI_ERR_OTHER, "the launcher's PMI barrier failed: %.100s", line.text);
}
