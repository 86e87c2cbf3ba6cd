/* Lists of hosts, and the forms in which people and Slurm write them. */
#pragma once

#include "base/basics.h"

/* In the order written, so a host may appear more than once. */
struct hosts {
    struct host {
        char *name;
        int slots;
        /* A host file may give these. They are NULL or 0 otherwise. */
        char *user, *interface; /* the second is a name or address that the network is to use */
        int port;
    } * entries;
    int count, slot_count;
};

/* The parsers add to `hosts`. They return NULL, or what is wrong, which the caller frees. */

/* Such as "a,b:4,node[01-16]:8". */
char *hosts_parse_list(const char *text, struct hosts *hosts);

/* Lines such as "a", "a:4" and "a slots=4 user=me". */
char *hosts_parse_file(const char *text, size_t length, struct hosts *hosts);

/* Slurm's "node[1-3]" and "4(x2),3". */
char *hosts_parse_slurm(const char *nodes, const char *counts, struct hosts *hosts);

/* LSF's "a 4 b 2". */
char *hosts_parse_lsf(const char *text, struct hosts *hosts);

/* Grid Engine's lines of a host, its slots, and more that does not matter here. */
char *hosts_parse_grid_engine(const char *text, size_t length, struct hosts *hosts);

void hosts_free(struct hosts *hosts);

/* Whether this can safely be given to ssh or srun as a host. */
bool hosts_is_name(const char *name);

const char *hosts_own_name(void);

/* Judged without looking up any name. */
bool hosts_is_this_one(const char *name);

/* Numbers names from 0, in the order in which they are first seen. */
struct host_numbers {
    void *tree;
    int count;
};

int host_numbers_find(struct host_numbers *numbers, const char *name);
void host_numbers_free(struct host_numbers *numbers);
