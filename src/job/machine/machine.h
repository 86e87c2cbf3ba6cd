/* The machine's CPUs and the parts that they lie in, from hwloc. Reading them takes milliseconds,
 * or seconds when all ranks do so at once, so one process of a host does and the others copy. */
#pragma once

#include "job/machine/hardware.h"
#include "job/memory/node_memory.h"

struct machine {
    int cpu_count;
    bool is_this_one; /* or else hwloc was told to describe another (HWLOC_SYNTHETIC) */
    struct cpu {
        int number; /* the kernel's */
        struct place place;
    } cpus[]; /* neighbours in the machine are adjacent */
};

/* hwloc's type for each level. */
extern const int machine_level_types[LEVEL_COUNT];

/* This process's copy, or NULL if hwloc is missing or cannot describe the machine. */
const struct machine *machine_get(void);

/* For the launcher: gives the ranks its copy, if it has needed one. */
void machine_share(struct node_header *memory, int file);
