/* Finding out which ranks share a host. Only a host's leader, its lowest rank, learns of all. */
#pragma once

#include "base/basics.h"

enum { LEADER_UNKNOWN = -1 };

struct layout {
    int earlier;       /* a lower rank of this host, or a leader's own */
    bool is_exchanged; /* by the ranks, since the launcher does not tell it */
};

/* Every rank must call this. */
int layout_begin(struct layout *layout);

/* For the others, after a fence. */
int layout_find_leader(struct layout layout, int *leader);

/* For a leader. Numbers the hosts in the order of their first ranks. */
int layout_find_hosts(struct layout layout, int32_t *host_of);

/* Reads a map such as "(vector,(0,2,4),(2,1,3))": hosts 0 and 1 have four ranks each, then host 2
 * has three, and so on from the start. Returns whether it is one. */
bool layout_parse_mapping(const char *text, int size, uint64_t *labels);
int layout_leader_in_mapping(const char *text, int size, int rank); /* or LEADER_UNKNOWN */

/* Reads a host's ranks, such as "4,5,9", and returns how many there are: 0, with LEADER_UNKNOWN, if
 * it is no such list. Unless `labels` is NULL, gives them one that is not 0. */
int layout_parse_peers(const char *text, int size, int *leader, uint64_t *labels);
