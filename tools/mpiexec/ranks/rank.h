/* What the files that follow this host's ranks share. See ranks.h. */
#pragma once

#include "mpiexec/pmi/server.h"

#include <sys/types.h>

struct rank {
    struct launch *launch;
    int number;  /* in the job */
    pid_t child; /* 0 once it has exited */
    int exit_code;
    pid_t member; /* 0 while there is none */
    int line;     /* -1 while there is no member, or it has hung up */
    int64_t check_at;
    char *scratch_files[32]; /* a ring */
    size_t scratch_count;
    bool has_joined, has_finalized; /* the latest member, that is */
    struct pmi_client pmi;
};

struct ranks {
    int listener;
    bool is_crowded;
    int first_with[2]; /* 1 + the first rank with another library, and with Tutti */
    struct rank all[]; /* in rising order */
};

static inline int local_index_of(const struct rank *rank) {
    return (int)(rank - rank->launch->ranks->all);
}

/* Takes in what has arrived on the rank's line. */
void rank_hear(void *subject);

void rank_drop_member_if_dead(struct rank *rank);

/* Sets the rank's exit code from a wait status, and records any verdict. */
void rank_judge_exit(struct rank *rank, int status);
