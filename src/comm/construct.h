/* The collective calls that make a communicator from another. Each gives NULL to a process that is
 * no member of a new one. `hints` may be NULL. */
#pragma once

#include "base/error.h"
#include "core/info.h"
#include "core/request.h"

int comm_duplicate(struct comm *parent, const struct info *hints, struct comm **comm);
int comm_start_duplicate(struct comm *parent, const struct info *hints, struct comm **comm,
                         struct request **request);

/* The same members and the given hints, but nothing else of the parent. */
int comm_clone(struct comm *parent, const struct info *hints, struct comm **comm);

int comm_split(struct comm *parent, int color, int key, struct comm **comm);

/* An unguided split writes the level that it chose into `hints`. */
int comm_split_type(struct comm *parent, int type, int key, struct info *hints, struct comm **comm);

int comm_create(struct comm *parent, struct group *group, struct comm **comm);

/* Only the members of `group` take part. */
int comm_create_among(struct comm *parent, struct group *group, int tag, struct comm **comm);

/* How the leaders of two groups reach each other. Means nothing on other ranks. */
struct bridge {
    handle_t comm;
    int remote_leader, tag;
};

int intercomm_create(struct comm *local, int leader, struct bridge bridge, struct comm **comm);
int intercomm_merge(struct comm *parent, bool is_high, struct comm **comm);
