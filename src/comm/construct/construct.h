/* The collective calls that make a communicator from another. Each gives NULL to a process that is
 * no member of a new one. `hints` may be NULL.
 *
 * No call returns before all who take part have entered it. The standard does not promise that, but
 * programs rely on it to keep their messages before the call apart from those after it. */
#pragma once

#include "base/error.h"
#include "core/info.h"
#include "core/request.h"

int comm_duplicate(struct comm *parent, const struct info *hints, struct comm **comm);
int comm_start_duplicate(struct comm *parent, const struct info *hints, struct comm **comm,
                         struct request **request);

/* The same members and the given hints, but nothing else of the parent. */
int comm_clone(struct comm *parent, const struct info *hints, struct comm **comm);

int comm_split(struct comm *parent, int64_t color, int key, struct comm **comm);

/* An unguided split writes the level that it chose into `hints`. */
int comm_split_type(struct comm *parent, int type, int key, struct info *hints, struct comm **comm);

int comm_create(struct comm *parent, struct group *group, struct comm **comm);

/* Only the members of `group` take part. */
int comm_create_among(struct comm *parent, struct group *group, int tag, struct comm **comm);

/* How the leaders of two groups reach each other. Means nothing on other ranks. */
struct bridge {
    struct comm *comm;
    int remote_leader, tag;
    int error; /* in finding it, with which the leader's whole group fails */
};

int intercomm_create_over(struct comm *local, int leader, struct bridge bridge, struct comm **comm);

/* The same, with the bridge's communicator still to be looked up. */
int intercomm_create(struct comm *local, int leader, handle_t peer_comm, struct bridge bridge,
                     struct comm **comm);
int intercomm_merge(struct comm *parent, bool is_high, struct comm **comm);

/* What a communicator that has no parent is made with. */
struct origin {
    const char *tag;
    const struct info *hints;
    struct errhandler *errhandler;
};

/* As the program passed it. Only the leader looks further than whether the group is empty. */
struct remote_side {
    handle_t group;
    int leader;
};

int comm_from_group(struct group *group, const struct origin *origin, struct comm **comm);
int intercomm_from_groups(struct group *group, int leader, struct remote_side remote,
                          const struct origin *origin, struct comm **comm);
