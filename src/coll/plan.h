/* From a call's shape and a choice of algorithm to one rank's schedule. Needs no job. */
#pragma once

#include "coll/selection/select.h"

/* All that a schedule depends on. */
struct plan {
    enum coll_kind kind;
    int rank, size, root;
    int remote_size; /* 0 unless this is an intercommunicator */
    bool in_place;
    int64_t unit;
    struct pieces send, receive;     /* in BUFFER_SEND and BUFFER_RECEIVE */
    const struct topology *topology; /* for the neighbourhood collectives */

    /* For the rest, within one group. */
    struct choice choice;
    const struct hierarchy *hierarchy; /* if the choice is composed */
    bool has_teams;
};

/* Describes a call whose blocks all have `bytes` bytes. The caller sets the rest. */
struct plan plan_regular(enum coll_kind kind, int rank, int size, int root, int64_t bytes);

int plan_build(const struct plan *plan, struct schedule **schedule);

/* The same, but remembers a bounded number of short schedules, which all communicators share.
 * `hierarchy_serial` names the plan's hierarchy for good; a plan whose hierarchy has none (0) is
 * not remembered. */
int plan_build_cached(const struct plan *plan, uint64_t hierarchy_serial,
                      struct schedule **schedule);
void plan_clear_cache(void);
