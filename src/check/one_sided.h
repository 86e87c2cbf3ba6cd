/* What this rank has under way on each window, as an origin. The table lock guards it. */
#pragma once

#include "base/hash_table.h"
#include "check/claims.h"
#include "check/conflicts.h"
#include "check/debug_info.h"
#include "rma/window.h"

#include <pthread.h>

struct pending_operation {
    struct pending_operation *next;
    struct claims claims;
};

/* The operations on one target that are not complete yet. */
struct pending {
    struct access_log log;
    struct pending_operation *operations;
    bool is_listed;
};

struct window_watch {
    struct hash_node node;
    const struct call_site *site; /* where it was made */
    pthread_t maker;
    struct variable memory; /* that it was made over */
    struct group *posted;   /* of the open MPI_Win_post, or NULL */
    int64_t operation_count;
    int *busy_ranks; /* the listed targets, which include all that have anything pending */
    int64_t busy_count;
    struct pending targets[];
};

struct window_watch *window_watch_of(const struct window *window);

/* Reports if the window's memory is gone. `deed` is what the present call does. */
void window_check_memory(const struct window_watch *watch, const char *deed);

/* The operations on a target are complete at the origin, so the program has their buffers back. */
void pending_finish_operations(struct window_watch *watch, int rank);
