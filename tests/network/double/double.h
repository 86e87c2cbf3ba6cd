/* A second netmod, on Unix datagrams, which takes libfabric's place in a copy of the library. Its
 * names are long, and it delivers out of order. TEST_NETWORK may name a way to make life harder:
 *
 *   plain     offers no gets or puts, and no descriptor to sleep on
 *   rdma      claims to need no connections, and that peers serve gets alone
 *   stranger  sends what an outsider might before each packet
 *   damage    spoils a packet in the way that TEST_DAMAGE names */
#pragma once

#include "support/expect.h"
#include "transport/netmod.h"

#include <string.h>

static inline bool double_acts_as(const char *way) {
    return !strcmp(getenv("TEST_NETWORK") ?: "", way);
}

/* meddling.c. It may change the packet, or fill in `forgery` and give its length, or else -1. */
enum { FORGERY_LIMIT = 16 * KIB };
int64_t meddle_with(void *packet, void *forgery);
