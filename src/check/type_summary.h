/* A buffer's type signature, in a form that another rank can compare with its own. */
#pragma once

#include "data/buffer.h"

/* How many runs of one basic type are kept. Signatures are compared only that far. */
enum { SUMMARY_RUNS = 64 };

struct type_run {
    int64_t bytes;
    int32_t handle; /* of the basic type, or 0 if it has no name */
    int32_t family;
};

/* Basic types of one family are stored alike, and so match. That of a real number or an integer of
 * several bytes is its format. */
int type_family(const struct datatype *basic);

struct type_summary {
    int64_t count, bytes;
    char type_name[44];
    int32_t run_count;
    struct type_run runs[SUMMARY_RUNS];
};

void type_summarize(const struct buffer *buffer, struct type_summary *summary);

/* How much of the struct is in use. */
static inline size_t type_summary_bytes(const struct type_summary *summary) {
    return offsetof(struct type_summary, runs) +
           (size_t)summary->run_count * sizeof(struct type_run);
}

struct type_difference {
    int64_t at;     /* in the packed form */
    char text[160]; /* empty if there is none */
};

/* A receive may be longer than what is sent, unless it `is_exact`. */
struct type_difference type_summaries_compare(const struct type_summary *sent,
                                              const struct type_summary *received, bool is_exact);
