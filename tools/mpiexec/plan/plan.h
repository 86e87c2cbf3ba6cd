/* All that an agent must know to run its share of a job. */
#pragma once

#include "mpiexec/agents/message.h"
#include "mpiexec/placement/policy.h"

struct words {
    char **entries; /* ends with NULL, if there are any */
    int count;
};

/* One of the colon-separated programs. */
struct app {
    struct words arguments;
    struct words variables; /* NAME=value; of two with one name, the later counts */
    const char *directory;  /* or NULL */
    const char *search;     /* folders to look in before those of PATH, or NULL */
    int rank_count;
};

struct plan {
    struct app *apps;
    int app_count, rank_count;
    int universe_size;
    struct words variables; /* for every app */
    struct policy policy;
    struct words lists; /* each rank's cores, if there is a rank file */
    int reader;         /* the rank that gets the standard input, or -1 */
    bool reports_seats;
    bool is_held;       /* ranks wait in MPI_Init until a debugger has attached */
    bool merges_output; /* a rank's stdout and stderr are one pipe, which keeps their order */
    bool survives_deaths;
    bool is_profiled;
    int trace_capacity; /* in events, for each rank */
    uint64_t key, secret[2];

    /* These stay empty if all ranks are on mpiexec's own host. */
    int32_t *agent_of;      /* by rank */
    struct words inherited; /* what travels of mpiexec's environment */
    const char *directory;  /* mpiexec's */
    int file_mask;          /* its umask */
};

void words_add(struct words *words, const char *word);

int plan_app_of(const struct plan *plan, int rank);

static inline int plan_agent_of(const struct plan *plan, int rank) {
    return plan->agent_of ? plan->agent_of[rank] : 0;
}

void plan_encode(const struct plan *plan, struct bytes *bytes);

/* The plan's texts stay in the reader's bytes. Free it even if the reader has failed. */
struct plan plan_decode(struct reader *reader);
void plan_free(struct plan *plan);
