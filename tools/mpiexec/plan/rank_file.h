/* Rank files, whose lines are such as "rank 3=node7 slot=1:0-2". */
#pragma once

#include "base/basics.h"

struct rank_file {
    struct rank_line {
        char *host;  /* a name, or "+n2" for the third of the job's hosts */
        char *cores; /* as in cpu_list.h */
    } * ranks;
    int count, capacity;
};

/* Returns NULL if each rank from 0 on has one line, or else what is wrong, which the caller frees.
 */
char *rank_file_parse(const char *text, size_t length, struct rank_file *file);
void rank_file_free(struct rank_file *file);

/* The number in "+n2", or -1 for a name. */
int rank_file_relative_host(const char *host);
