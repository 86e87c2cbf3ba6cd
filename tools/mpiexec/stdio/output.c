/* A rank's unfinished line is held back, unless it looks like a prompt or has grown very long. Once
 * its start has been shown it owns the destination, and other ranks' lines wait for its end. */
#include "mpiexec/stdio/output.h"

#include "base/clock.h"
#include "mpiexec/fail.h"
#include "mpiexec/options/options.h"
#include "mpiexec/stdio/pattern.h"
#include "mpiexec/stdio/pipes.h"
#include "mpiexec/stdio/sink.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    PROMPT_DELAY = 50 * MILLISECOND, /* after which an unfinished line is shown */
    OWNER_PATIENCE = 2 * SECOND,     /* after which other ranks may break into it */
    HOLD_LIMIT = MIB,
    STDIO_BLOCK = 4 * KIB,
    READ_SIZE = 64 * KIB,
};

static const int64_t never = INT64_MAX;

struct source {
    int rank;
    int reading_end; /* -1 after the end of input */
    struct sink *sink;
    struct sink *copy; /* gets the bytes as they come, or is NULL */
    char *held;
    size_t length, capacity;
    size_t whole_length; /* of the finished lines in `held` */
    int64_t show_at;     /* when the rest is due */
    bool is_binary;
};

static struct source **sources;
static struct pollfd *watched; /* the sources, the channel, and the ending */
static int source_count, channel;

static void add_source(int rank, int reading_end, int stream) {
    if (options.routing.joins_errors && rank != PIPES_NO_RANK) stream = STDOUT_FILENO;
    struct sink *file = rank == PIPES_NO_RANK ? NULL : sink_of_rank(rank, stream);
    struct sink *copy = options.routing.copies ? file : NULL;
    struct sink *sink = file && !copy ? file : sink_standard(stream);
    size_t count = (size_t)++source_count;
    sources = must_exist(reallocarray(sources, count, sizeof(struct source *)));
    watched = must_exist(reallocarray(watched, count + 2, sizeof *watched));
    sources[count - 1] = must_allocate(1, sizeof(struct source));
    *sources[count - 1] = (struct source){rank, reading_end, sink, copy, .show_at = never};
}

static void receive_sources(void) {
    if (channel < 0) return;
    int rank;
    for (struct pipes pipes; pipes_receive(channel, &rank, &pipes);) {
        if (pipes.out != pipes.err) add_source(rank, pipes.out, STDOUT_FILENO);
        add_source(rank, pipes.err, STDERR_FILENO);
    }
    if (errno != EAGAIN) channel = -1;
}

static void sink_end_line(struct sink *sink) {
    if (sink->owner && !sink->owner->is_binary) sink_write(sink, "\n", 1);
    sink->owner = NULL;
}

static void write_tag(int rank, FILE *stream) {
    if (options.routing.has_timestamps) pattern_write("[%T] ", rank, stream);
    if (options.routing.prefix) pattern_write(options.routing.prefix, rank, stream);
}

static void write_tagged(const struct source *source, size_t length) {
    char *tagged = NULL;
    size_t tagged_length = 0;
    FILE *stream = must_exist(open_memstream(&tagged, &tagged_length));
    for (const char *line = source->held, *end = line + length; line < end;) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        const char *next = newline ? newline + 1 : end;
        if (line > source->held || !source->sink->owner) write_tag(source->rank, stream);
        fwrite(line, 1, (size_t)(next - line), stream);
        line = next;
    }
    must(fclose(stream), "tag output");
    sink_write(source->sink, tagged, tagged_length);
    free(tagged);
}

static void source_show(struct source *source, size_t length) {
    struct sink *sink = source->sink;
    if (sink->owner != source) sink_end_line(sink);
    if (source->rank != PIPES_NO_RANK && (options.routing.prefix || options.routing.has_timestamps))
        write_tagged(source, length);
    else
        sink_write(sink, source->held, length);
    /* A line that trickles, such as a progress bar, must not silence the others for ever. */
    if (!sink->owner || length >= STDIO_BLOCK)
        sink->owned_until = clock_nanoseconds() + OWNER_PATIENCE;
    sink->owner = source->held[length - 1] == '\n' ? NULL : source;
    source->length -= length;
    source->whole_length = 0;
    memmove(source->held, source->held + length, source->length);
}

static void source_close(struct source *source) {
    if (source->reading_end >= 0) close(source->reading_end);
    source->reading_end = -1;
    source->show_at = 0;
}

static void source_read(struct source *source, int64_t now) {
    static char bytes[READ_SIZE];
    ssize_t result = TEMP_FAILURE_RETRY(read(source->reading_end, bytes, sizeof bytes));
    if (result <= 0) {
        source_close(source);
        return;
    }
    size_t length = (size_t)result;
    if (source->copy) sink_write(source->copy, bytes, length);
    if (source->length + length > source->capacity) {
        source->capacity = 2 * (source->length + length);
        source->held = must_exist(realloc(source->held, source->capacity));
    }
    memcpy(source->held + source->length, bytes, length);
    const char *newline = memrchr(bytes, '\n', length);
    if (newline) source->whole_length = source->length + (size_t)(newline + 1 - bytes);
    if (newline || !source->length || source->show_at == never)
        source->show_at = now + PROMPT_DELAY;
    source->length += length;
    source->is_binary |= memchr(bytes, '\0', length) != NULL;
    /* Where a full stdio buffer ends, the rest of the line is sure to follow. */
    if (length % STDIO_BLOCK == 0 && options.plan.rank_count > 1) source->show_at = never;
}

/* When the source next has something to show, if no more arrives. */
static int64_t source_due(const struct source *source) {
    const struct source *owner = source->sink->owner;
    if (!source->length) return never;
    if (owner == source) return 0;
    int64_t due = source->whole_length || source->length >= HOLD_LIMIT ? 0 : source->show_at;
    bool must_wait = owner && (owner->reading_end >= 0 || owner->length);
    return must_wait ? max64(due, source->sink->owned_until) : due;
}

static void source_advance(struct source *source, int64_t now) {
    if (source_due(source) <= now)
        source_show(source, source->whole_length ? source->whole_length : source->length);
    /* The rank then meets a closed pipe, just as it would without mpiexec. */
    if (source->sink->failure == EPIPE) source_close(source);
}

/* One round of waiting, reading and showing. Returns whether `ending` is readable. */
static bool relay(int ending, int64_t deadline) {
    for (int i = 0; i < source_count; i++) {
        bool has_room = sources[i]->length < HOLD_LIMIT;
        watched[i] = (struct pollfd){.fd = has_room ? sources[i]->reading_end : -1, POLLIN};
        deadline = min64(deadline, source_due(sources[i]));
    }
    watched[source_count] = (struct pollfd){.fd = channel, POLLIN};
    watched[source_count + 1] = (struct pollfd){.fd = ending, POLLIN};
    int64_t wait = deadline == never ? -1 : max64(0, deadline - clock_nanoseconds());
    int milliseconds = wait < 0 ? -1 : (int)divide_up(wait, MILLISECOND);
    if (poll(watched, (nfds_t)source_count + 2, milliseconds) < 0) return false;
    int64_t now = clock_nanoseconds();
    for (int i = 0; i < source_count; i++) {
        if (watched[i].revents) source_read(sources[i], now);
        source_advance(sources[i], now);
    }
    bool has_ended = watched[source_count + 1].revents;
    if (watched[source_count].revents || has_ended) receive_sources();
    return has_ended;
}

static bool has_unfinished_source(void) {
    for (int i = 0; i < source_count; i++)
        if (sources[i]->reading_end >= 0 || sources[i]->length) return true;
    return false;
}

/* A pipe whose writers have all gone is read to its end, however slow the destination is. */
static void drop_pipes_still_open(int64_t now) {
    for (int i = 0; i < source_count; i++) {
        struct pollfd state = {.fd = sources[i]->reading_end, POLLIN};
        if (state.fd < 0 || poll(&state, 1, 0) < 0 || state.revents & POLLHUP) continue;
        if (state.revents) source_read(sources[i], now);
        source_close(sources[i]);
    }
}

void output_prepare(void) {
    const struct routing *routing = &options.routing;
    bool has_files = routing->files[0] || routing->files[1];
    options.plan.merges_output = routing->joins_errors || (!has_files && pipes_should_merge());
    pattern_note_start();
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO - routing->joins_errors; stream++) {
        const struct sink *file = sink_of_rank(0, stream);
        if (file && file->failure)
            errx(EXIT_USAGE, "cannot write %s: %s", file->path, strerror(file->failure));
    }
}

void output_relay(int pipe_channel, int ending) {
    channel = pipe_channel;
    watched = must_allocate(2, sizeof *watched);
    while (!relay(ending, never)) continue;
    int64_t deadline = clock_nanoseconds() + PIPES_LINGER;
    while (has_unfinished_source() && clock_nanoseconds() < deadline) relay(-1, deadline);
    drop_pipes_still_open(deadline);
    while (has_unfinished_source()) relay(-1, never);
}

void output_say(const char *text, size_t length) {
    sink_end_line(sink_standard(STDERR_FILENO));
    sink_write(sink_standard(STDERR_FILENO), text, length);
}
