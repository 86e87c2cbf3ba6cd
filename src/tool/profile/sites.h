/* Finding the parts of the record that a call is counted in, and adding those that are new. Each
 * needs profile_lock. Once a table is full, calls are counted under fewer distinctions. */
#pragma once

#include "tool/profile/recording.h"

int sites_open(void);

struct profile_row *sites_row_for(struct profile_procedure *procedure, const struct comm *subject);

/* Its number, or 0. */
int sites_place_for(const struct call_site *place);

struct profile_site *sites_site_for(const struct profile_row *row, int place, int origin);
