#include "mpiexec/stdio/sink.h"

#include "mpiexec/fail.h"
#include "mpiexec/options/options.h"
#include "mpiexec/stdio/pattern.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <search.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct sink *first_failed;

struct sink *sink_standard(int stream) {
    static struct sink sinks[] = {{.descriptor = STDOUT_FILENO}, {.descriptor = STDERR_FILENO}};
    return &sinks[stream - STDOUT_FILENO];
}

static void note_failure(struct sink *sink) {
    sink->failure = errno;
    if (!first_failed) first_failed = sink;
}

/* Whatever fails here fails again when the file is opened. */
static void make_folders(char *path) {
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, ACCESSPERMS);
        *slash = '/';
    }
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const struct sink *)a)->path, ((const struct sink *)b)->path);
}

struct sink *sink_of_rank(int rank, int stream) {
    static void *files;
    const char *pattern = options.routing.files[stream - STDOUT_FILENO];
    if (!pattern) return NULL;
    struct sink *fresh = must_allocate(1, sizeof *fresh);
    size_t length;
    FILE *path = must_exist(open_memstream(&fresh->path, &length));
    pattern_write(pattern, rank, path);
    must(fclose(path), "name a file for output");
    struct sink *sink = *(struct sink **)must_exist(tsearch(fresh, &files, compare_paths));
    if (sink != fresh) {
        free(fresh->path);
        free(fresh);
        return sink;
    }
    make_folders(sink->path);
    sink->descriptor = open(sink->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE);
    if (sink->descriptor < 0) note_failure(sink);
    return sink;
}

void sink_write(struct sink *sink, const char *bytes, size_t length) {
    for (const char *end = bytes + length; bytes < end && !sink->failure;) {
        ssize_t written = write(sink->descriptor, bytes, (size_t)(end - bytes));
        if (written >= 0)
            bytes += written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = sink->descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            note_failure(sink);
    }
}

const struct sink *sink_failed(void) { return first_failed; }
