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
    PARCELS_PER_ROUND = 64,
};

static const int64_t never = INT64_MAX;

struct source {
    int rank;
    int reading_end; /* -1 after the end of input, and for a rank of another host */
    bool is_remote, is_open, is_listed;
    bool owes_answer; /* to a piece of `stream` */
    int stream;
    struct sink *sink;
    struct sink *copy; /* gets the bytes as they come, or is NULL */
    char *held;
    size_t length, capacity;
    size_t whole_length; /* of the finished lines in `held` */
    int64_t show_at;     /* when the rest is due */
    bool is_binary;
};

/* Those of other hosts are listed only while they have something to do, since they may be many. */
static struct source **sources;
static struct pollfd *watched; /* the channel, the ending, and the pipes */
static int source_count, source_room, channel;

static struct source *source_create(int rank, int reading_end, int stream) {
    int shown = options.routing.joins_errors && rank != PIPES_NO_RANK ? STDOUT_FILENO : stream;
    struct sink *file = rank == PIPES_NO_RANK ? NULL : sink_of_rank(rank, shown);
    struct sink *copy = options.routing.copies ? file : NULL;
    struct source *source = must_allocate(1, sizeof *source);
    *source = (struct source){rank,
                              reading_end,
                              .is_remote = reading_end < 0,
                              .is_open = true,
                              .stream = stream,
                              .sink = file && !copy ? file : sink_standard(shown),
                              .copy = copy,
                              .show_at = never};
    return source;
}

static void list_source(struct source *source) {
    if (source->is_listed) return;
    if (source_count == source_room) {
        source_room = 2 * source_room + 1;
        sources = must_exist(reallocarray(sources, (size_t)source_room, sizeof(struct source *)));
        watched = must_exist(reallocarray(watched, (size_t)source_room + 2, sizeof *watched));
    }
    sources[source_count++] = source;
    source->is_listed = true;
}

/* A rank's two are made together, and with them their files. */
static struct source *remote_source(int rank, int stream) {
    static struct source *(*by_rank)[2];
    if (!by_rank) by_rank = must_allocate((size_t)options.plan.rank_count, sizeof *by_rank);
    struct source **pair = by_rank[rank];
    for (int i = 0; i < 2; i++)
        if (!pair[i]) pair[i] = source_create(rank, -1, STDOUT_FILENO + i);
    return pair[stream - STDOUT_FILENO];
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
    source->is_open = false;
    source->show_at = 0;
}

static void source_take(struct source *source, const char *bytes, size_t length, int64_t now) {
    if (!length) return source_close(source);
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

static void source_read(struct source *source, int64_t now) {
    static char bytes[READ_SIZE];
    ssize_t length = TEMP_FAILURE_RETRY(read(source->reading_end, bytes, sizeof bytes));
    source_take(source, bytes, (size_t)max64(length, 0), now);
}

static bool may_answer(const struct source *source) {
    return source->owes_answer && source->length < HOLD_LIMIT && channel >= 0;
}

static void source_answer(struct source *source) {
    struct parcel answer = {source->is_open ? PARCEL_TAKEN : PARCEL_REFUSED, source->rank,
                            .stream = source->stream};
    if (may_answer(source)) source->owes_answer = !pipes_answer(channel, answer);
}

static void take_parcel(const struct parcel *parcel, int64_t now) {
    if (parcel->kind == PARCEL_PIPES) {
        struct pipes pipes = parcel->pipes;
        if (pipes.out != pipes.err)
            list_source(source_create(parcel->rank, pipes.out, STDOUT_FILENO));
        return list_source(source_create(parcel->rank, pipes.err, STDERR_FILENO));
    }
    struct source *source = remote_source(parcel->rank, parcel->stream);
    if (source->sink->failure == EPIPE) source_close(source);
    if (source->is_open) source_take(source, (const char *)(parcel + 1), parcel->length, now);
    source->owes_answer = parcel->length;
    source_answer(source);
    list_source(source);
}

/* Until the agent has ended, only so many at a time, since each answer may bring another. */
static void receive_parcels(bool has_ended, int64_t now) {
    for (int i = 0; channel >= 0 && (has_ended || i < PARCELS_PER_ROUND); i++) {
        const struct parcel *parcel = pipes_receive(channel);
        if (!parcel && errno != EAGAIN) channel = -1;
        if (!parcel) return;
        take_parcel(parcel, now);
    }
}

/* When the source next has something to show, if no more arrives. */
static int64_t source_due(const struct source *source) {
    const struct source *owner = source->sink->owner;
    if (!source->length) return never;
    if (owner == source) return 0;
    int64_t due = source->whole_length || source->length >= HOLD_LIMIT ? 0 : source->show_at;
    bool must_wait = owner && (owner->is_open || owner->length);
    return must_wait ? max64(due, source->sink->owned_until) : due;
}

static void source_advance(struct source *source, int64_t now) {
    if (source_due(source) <= now)
        source_show(source, source->whole_length ? source->whole_length : source->length);
    /* The rank then meets a closed pipe, just as it would without mpiexec. */
    if (source->sink->failure == EPIPE) source_close(source);
    source_answer(source);
}

static void unlist_idle_sources(void) {
    int kept = 0;
    for (int i = 0; i < source_count; i++) {
        struct source *source = sources[i];
        source->is_listed = source->reading_end >= 0 || source->length || source->owes_answer ||
                            source->sink->owner == source;
        if (source->is_listed) {
            sources[kept++] = source;
            continue;
        }
        free(source->held);
        source->held = NULL;
        source->capacity = 0;
        if (!source->is_remote) free(source);
    }
    source_count = kept;
}

static bool is_watched(const struct source *source) {
    return source->reading_end >= 0 && source->length < HOLD_LIMIT;
}

/* One round of waiting, reading and showing. Returns whether `ending` is readable. */
static bool relay(int ending, int64_t deadline) {
    nfds_t count = 0;
    watched[count++] = (struct pollfd){.fd = channel, POLLIN};
    watched[count++] = (struct pollfd){.fd = ending, POLLIN};
    for (int i = 0; i < source_count; i++) {
        if (is_watched(sources[i]))
            watched[count++] = (struct pollfd){.fd = sources[i]->reading_end, POLLIN};
        if (may_answer(sources[i])) watched[0].events |= POLLOUT;
        deadline = min64(deadline, source_due(sources[i]));
    }
    int64_t wait = deadline == never ? -1 : max64(0, deadline - clock_nanoseconds());
    int milliseconds = wait < 0 ? -1 : (int)divide_up(wait, MILLISECOND);
    if (poll(watched, count, milliseconds) < 0) return false;
    int64_t now = clock_nanoseconds();
    for (int i = 0, next = 2; i < source_count; i++) {
        if (is_watched(sources[i]) && watched[next++].revents) source_read(sources[i], now);
        source_advance(sources[i], now);
    }
    unlist_idle_sources();
    bool has_ended = watched[1].revents;
    if (watched[0].revents || has_ended) receive_parcels(has_ended, now);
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
    for (int i = 0; i < source_count; i++)
        if (sources[i]->is_remote) source_close(sources[i]); /* if its host was lost */
    int64_t deadline = clock_nanoseconds() + PIPES_LINGER;
    while (has_unfinished_source() && clock_nanoseconds() < deadline) relay(-1, deadline);
    drop_pipes_still_open(deadline);
    while (has_unfinished_source()) relay(-1, never);
}

void output_say(const char *text, size_t length) {
    sink_end_line(sink_standard(STDERR_FILENO));
    sink_write(sink_standard(STDERR_FILENO), text, length);
}
