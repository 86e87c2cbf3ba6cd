/* From a call's shape and a choice of algorithm to one rank's schedule. Needs no job. */
#pragma once

#include "coll/selection/select.h"

/* All that a schedule depends on. */
struct schedule_spec {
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
struct schedule_spec spec_regular(enum coll_kind kind, int rank, int size, int root, int64_t bytes);

int spec_build(const struct schedule_spec *spec, struct schedule **built);
