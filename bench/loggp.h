/* A LogGP model of a cluster, which times the library's real schedules. See docs/scaling.md. */
#pragma once

#include "world.h"

/* In microseconds. */
struct link {
    double latency;  /* L */
    double overhead; /* o: a core's time to send or receive a message */
};

struct loggp {
    struct link network;
    double gap, link_byte; /* g and G of the link that a host's ranks share, in each direction */
    struct link within_l3, within_package, within_host;
    double post;      /* a core's time to write or read one post of a team */
    double core_byte; /* to copy or combine a byte */
};

/* The time from when all ranks start until the last ends. The world must be built. */
double loggp_time(const struct loggp *model, struct world *world);
