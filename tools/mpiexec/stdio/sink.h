/* Where output goes: mpiexec's own streams, and the files that its options name. */
#pragma once

#include "base/basics.h"

struct sink {
    char *path; /* NULL for a standard stream */
    int descriptor;
    int failure;          /* an errno */
    struct source *owner; /* whose line is unfinished on it */
    int64_t owned_until;
};

/* `stream` is STDOUT_FILENO or STDERR_FILENO. */
struct sink *sink_standard(int stream);

/* The file for a rank's stream, or NULL if it has none. Ranks whose files have one name share a
 * sink. Missing folders are made. */
struct sink *sink_of_rank(int rank, int stream);

void sink_write(struct sink *sink, const char *bytes, size_t length);

/* The first that has lost some output, or NULL. */
const struct sink *sink_failed(void);
