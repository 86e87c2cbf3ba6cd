/* UCC, in Tutti's terms. Threads must take turns. */
#pragma once

#include "coll/call.h"

/* What a test gives in place of an error code. */
enum { LIBRARY_PENDING = -1 };

/* An allgather among all ranks of the job, one at a time, by which UCC connects them. */
struct library_exchange {
    int (*start)(void *input, void *output, int64_t bytes);
    int (*test)(void);
};

/* A bcast, reduce or allreduce, in place. */
struct library_call {
    enum coll_kind kind;
    enum op_code op;
    enum format format;
    void *data;
    int64_t count;
    int root;
    bool is_root;
};

struct library {
    const char *(*version)(void);

    /* These two are collective over the job, and may wait. */
    int (*open)(bool has_threads, const struct library_exchange *exchange);
    void (*close)(void);

    void (*progress)(void);

    /* Borrows the members, which are ranks of the job. None of them may have a team with this
     * number. The first two may wait for the other members. */
    int (*begin_team)(int *members, int size, int me, int number, void **team);
    int (*test_team)(void *team);
    void (*destroy_team)(void *team);

    int (*post)(void *team, const struct library_call *call, void **request);
    int (*test)(void *request); /* frees it on success */
};

int library_load(const struct library **library);
