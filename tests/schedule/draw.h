/* Seeded random scenarios. */
#pragma once

#include "scenario.h"

/* Draws the root, the counts, the order and whether the call is in place. */
struct scenario draw_call(uint64_t *random, enum coll_kind kind, int size);

/* Draws the hosts, the places and whether there are teams. */
void draw_machine(uint64_t *random, struct scenario *scenario);

/* These return text that lasts until the next call. `draw_rule` also draws a hierarchy. */
const char *flat_rule(const struct algorithm *algorithm, int radix);
const char *draw_rule(uint64_t *random, const struct algorithm *algorithm);
