#include "mpiexec/agents/streams.h"

#include "mpiexec/agents/tree.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"
#include "mpiexec/stdio/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { STREAMS_PER_RANK = 3 };

/* One end of a stream: a source reads its pipe and sends; a sink receives and writes. The sinks of
 * output are in the front process, for which the root stands in. */
struct stream {
    struct launch *launch;
    int rank, number;
    int pipe;               /* -1 once closed */
    bool is_waiting;        /* for its last piece to be taken */
    int64_t allowance;      /* how much more a source may send */
    struct bytes unwritten; /* by a sink */
};

struct streams {
    int busy_count;        /* sources of output that are open */
    struct stream *ends[]; /* by rank and number */
};

static struct stream **end_of(struct launch *launch, int rank, int number) {
    return &launch->streams->ends[rank * STREAMS_PER_RANK + number];
}

static bool is_source(int number) { return (number == STDIN_FILENO) == tree_is_root(); }

static void count_busy(const struct stream *stream, int change) {
    if (stream->number != STDIN_FILENO) stream->launch->streams->busy_count += change;
}

static void tell_other_end(const struct stream *stream, enum message_kind kind, struct bytes data) {
    struct message message =
        message_with(launch_message(stream->launch, kind, stream->rank, stream->number), data);
    if (tree_is_root())
        tree_send_down(plan_agent_of(&stream->launch->plan, stream->rank), message);
    else
        tree_send_up(message);
}

static void source_close(struct stream *source) {
    events_close(&source->pipe);
    tell_other_end(source, MESSAGE_DATA, (struct bytes){0});
    count_busy(source, -1);
}

static void source_read(void *subject) {
    struct stream *source = subject;
    char piece[PIECE_LIMIT];
    ssize_t length = read(source->pipe, piece, (size_t)min64(PIECE_LIMIT, source->allowance));
    if (length <= 0) {
        source_close(source);
        return;
    }
    tell_other_end(source, MESSAGE_DATA, (struct bytes){piece, .length = (size_t)length});
    source->allowance -= length;
    source->is_waiting = true;
    events_forget(source->pipe);
}

static void source_go_on(struct stream *source) {
    source->is_waiting = false;
    if (source->allowance)
        events_watch(source->pipe, EPOLLIN, source_read, source);
    else
        source_close(source);
}

static void sink_write(void *subject) {
    struct stream *sink = subject;
    ssize_t written = write(sink->pipe, sink->unwritten.data, sink->unwritten.length);
    bool has_failed = written < 0 && errno != EAGAIN;
    if (written > 0) bytes_drop_first(&sink->unwritten, (size_t)written);
    if (sink->unwritten.length && !has_failed) {
        events_watch(sink->pipe, EPOLLOUT, sink_write, sink);
        return;
    }
    events_forget(sink->pipe);
    if (has_failed) events_close(&sink->pipe);
    bytes_free(&sink->unwritten);
    tell_other_end(sink, has_failed ? MESSAGE_DATA_REFUSED : MESSAGE_DATA_TAKEN, (struct bytes){0});
}

static void stream_open(struct launch *launch, int rank, int number, int pipe) {
    struct stream *stream = *end_of(launch, rank, number) = must_allocate(1, sizeof *stream);
    *stream = (struct stream){launch, rank, number, pipe, .allowance = INT64_MAX};
    fcntl(pipe, F_SETFL, O_NONBLOCK);
    if (!is_source(number)) return;
    count_busy(stream, 1);
    source_go_on(stream);
}

static void open_output_ends(struct launch *launch, int rank, struct pipes pipes) {
    if (pipes.out != pipes.err) stream_open(launch, rank, STDOUT_FILENO, pipes.out);
    stream_open(launch, rank, STDERR_FILENO, pipes.err);
}

static bool reads_input(const struct launch *launch, int rank) {
    return launch->number == 0 && rank == launch->plan.reader;
}

void streams_open(struct launch *launch) {
    size_t count = launch->host_of ? (size_t)launch->plan.rank_count * STREAMS_PER_RANK : 0;
    launch->streams = must_allocate(1, sizeof(struct streams) + count * sizeof(struct stream *));
    int reader = launch->plan.reader;
    if (tree_is_root() && reader >= 0 && !launch_has_rank(launch, reader))
        stream_open(launch, reader, STDIN_FILENO, input_start_copying());
}

struct pipes streams_open_output(struct launch *launch, int rank) {
    struct pipes reading, writing = pipes_open(launch->plan.merges_output, &reading);
    if (tree_is_root())
        pipes_hand_over(rank, reading);
    else
        open_output_ends(launch, rank, reading);
    return writing;
}

int streams_open_input(struct launch *launch, int rank) {
    if (!reads_input(launch, rank))
        return must(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null");
    if (tree_is_root()) return -1;
    int ends[2];
    must(pipe2(ends, O_CLOEXEC), "open a pipe");
    stream_open(launch, rank, STDIN_FILENO, ends[1]);
    return ends[0];
}

static void pass_answer(const struct parcel *answer) {
    struct stream *sink = *end_of(launches, answer->rank, answer->stream);
    sink->is_waiting = false;
    tell_other_end(sink, answer->kind == PARCEL_TAKEN ? MESSAGE_DATA_TAKEN : MESSAGE_DATA_REFUSED,
                   (struct bytes){0});
}

/* Most ranks of a large job print nothing, and so cost the root nothing. */
static bool take_output(struct launch *launch, const struct message *message) {
    struct stream **sink = end_of(launch, message->rank, message->number);
    if (!*sink && !message->length) return true;
    if (!*sink) *sink = must_allocate(1, sizeof **sink);
    if ((*sink)->is_waiting) return false;
    **sink = (struct stream){launch, message->rank, message->number, .pipe = -1,
                             .is_waiting = message->length};
    pipes_send_piece(
        (struct parcel){PARCEL_PIECE, message->rank, message->number, .length = message->length},
        message->payload, pass_answer);
    return true;
}

static bool take_data(struct launch *launch, const struct message *message) {
    if (message->length > PIECE_LIMIT) return false;
    if (tree_is_root()) return take_output(launch, message);
    struct stream *sink = *end_of(launch, message->rank, message->number);
    if (!sink || sink->pipe < 0) return true;
    if (sink->unwritten.length) return false;
    if (message->length) {
        bytes_add(&sink->unwritten, message->payload, message->length);
        sink_write(sink);
    } else {
        events_close(&sink->pipe);
    }
    return true;
}

bool streams_take(struct launch *launch, const struct message *message) {
    if (message->number < 0 || message->number >= STREAMS_PER_RANK ||
        is_source(message->number) == (message->kind == MESSAGE_DATA))
        return false;
    if (message->kind == MESSAGE_DATA) return take_data(launch, message);
    struct stream *source = *end_of(launch, message->rank, message->number);
    if (!source || !source->is_waiting) return false;
    if (message->kind == MESSAGE_DATA_REFUSED) source->allowance = 0;
    source_go_on(source);
    return true;
}

void streams_cut_off(struct launch *launch) {
    for (int i = 0; !tree_is_root() && i < launch->plan.rank_count * STREAMS_PER_RANK; i++) {
        struct stream *source = launch->streams->ends[i];
        if (!source || !is_source(source->number) || source->pipe < 0) continue;
        int held = 0;
        ioctl(source->pipe, FIONREAD, &held);
        source->allowance = held;
        if (!source->is_waiting) source_go_on(source);
    }
}

bool streams_have_output_left(const struct launch *launch) { return launch->streams->busy_count; }
