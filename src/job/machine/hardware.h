/* Where in the machine the processes run. */
#pragma once

#include "job/job.h"

/* From the widest to the narrowest, on most machines. */
enum level {
    LEVEL_HOST,
    LEVEL_PACKAGE,
    LEVEL_NUMA,
    LEVEL_L3,
    LEVEL_L2,
    LEVEL_L1,
    LEVEL_CORE,
    LEVEL_THREAD,
    LEVEL_COUNT,
};

enum { PLACE_UNBOUND = -1 };

/* The object of each level that a process is confined to, or PLACE_UNBOUND if there is no single
 * one. Objects below the host are numbered from 0 across their host. */
struct place {
    union {
        struct {
            int host, package, numa, l3, l2, l1, core, thread;
        };
        int at[LEVEL_COUNT];
    };
};

/* Reads TUTTI_PRETEND_HOSTS, once the settings are loaded. */
int hardware_read_settings(void);

/* Cheap: needs neither hwloc nor communication. Only a job on one host can pretend. Processes
 * share node memory if their numbers are equal, so no two jobs share a number. Other jobs number
 * the same hosts differently. */
int hardware_host_of(process_t process);

/* Where this process is bound now. The host's first call loads hwloc's map of the machine, which
 * takes milliseconds. If the map is of another machine (HWLOC_SYNTHETIC), the host's ranks count as
 * bound to successive cores. */
struct place hardware_place(void);

/* The level as MPI names hardware resources, such as "hwloc://L3Cache". */
const char *hardware_level_name(enum level level);

/* Also reads hwloc's own spellings, such as "l3". LEVEL_COUNT if the name is none of the levels. */
enum level hardware_level_named(const char *name);

/* The launcher starts each rank on a CPU of its own, but binds it only if asked. The first notes
 * that CPU. The second moves this thread back there, if it is elsewhere and may, and tells that. */
void hardware_note_home(void);
bool hardware_go_home(void);

/* Moves this thread to the CPU that its rank gets if the host's ranks, which outnumber the CPUs,
 * are dealt to them in turn. */
void hardware_spread(void);
