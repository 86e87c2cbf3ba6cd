/* The built-in choice for one collective, against the other algorithms that could serve it. */
#pragma once

#include "shape.h"
#include "trial.h"

struct entrant {
    char method[80];                         /* a rule's right side; empty for the built-in rules */
    struct choice choices[TRIAL_SIZE_LIMIT]; /* what that comes to at each size */
    double fastest[TRIAL_SIZE_LIMIT], slowest[TRIAL_SIZE_LIMIT]; /* of its rounds */
};

struct contest {
    struct trial trial;
    struct entrant *entrants; /* the built-in rules come first */
    int entrant_count;
};

/* Leaves out the methods that come to the same as an earlier one. The caller frees `entrants`. */
struct contest contest_create(const struct job_shape *shape, struct trial trial);

/* Runs one round of one entrant. */
void contest_time(struct contest *contest, int index);

/* Whether more rounds could still make this entrant a winner. */
bool contest_is_open(const struct contest *contest, int index);

/* The fastest of the entrants that beat the built-in choice clearly at this size, or NULL. */
const struct entrant *contest_winner(const struct contest *contest, int size);
