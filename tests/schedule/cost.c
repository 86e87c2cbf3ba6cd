/* The LogGP model gives the times that can be worked out by hand. */
#include "../../bench/loggp.h"
#include "support/expect.h"

#include <math.h>

enum { L = 1000, O = 100, GAP = 10, NEAR = 30, FAR = 70, LOCAL_O = 3, POST = 2 };

static struct loggp model = {{L, O},         GAP,  0, {NEAR, LOCAL_O}, {FAR, LOCAL_O},
                             {FAR, LOCAL_O}, POST, 0};

static int64_t time_of(enum coll_kind kind, int size, int hosts, int64_t bytes, const char *rule) {
    struct world *world = world_create(
        &(struct scenario){kind, size, .count = bytes, .unit = 1, .rule = rule, .has_teams = true,
                           .hosts = hosts, .per_l3 = 4, .per_package = 8});
    world_build(world);
    double time = loggp_time(&model, world);
    world_destroy(world);
    return llround(time);
}

static void test_latencies(void) {
    int hop = O + L + GAP + O, near_hop = LOCAL_O + NEAR + LOCAL_O;
    EXPECT_EQUAL(time_of(COLL_BCAST, 2, 2, 8, "all: knomial"), hop);
    EXPECT_EQUAL(time_of(COLL_BCAST, 2, 1, 8, "all: knomial"), near_hop);
    EXPECT_EQUAL(time_of(COLL_BCAST, 64, 64, 8, "all: knomial radix=2"), 6 * hop);
    EXPECT_EQUAL(time_of(COLL_BCAST, 8, 8, 8, "all: knomial radix=8"), 6 * O + hop);
    EXPECT_EQUAL(time_of(COLL_BARRIER, 100, 100, 0, "all: dissemination radix=2"), 7 * hop);
    /* Four ranks' messages queue for one link. */
    EXPECT_EQUAL(time_of(COLL_ALLREDUCE, 8, 2, 8, "all: recursive"), 2 * near_hop + 3 * GAP + hop);
}

static void test_teams(void) {
    EXPECT_EQUAL(time_of(COLL_BARRIER, 4, 1, 0, "all: team"), POST + NEAR + 3 * POST);
    EXPECT_EQUAL(time_of(COLL_BCAST, 8, 1, 8, "all: team"), POST + FAR + POST);
    int fan_in = POST + NEAR + 3 * POST, fan_out = POST + NEAR + POST;
    EXPECT_EQUAL(time_of(COLL_ALLREDUCE, 8, 2, 8, "all: recursive levels=host"),
                 fan_in + O + L + GAP + O + fan_out);
}

static void test_bandwidths(void) {
    enum { BYTES = 8 * KIB };
    model.link_byte = 1;
    EXPECT_EQUAL(time_of(COLL_BCAST, 4, 4, BYTES, "all: knomial"), O + L + 3 * BYTES + O);
    EXPECT_EQUAL(time_of(COLL_GATHER, 4, 4, BYTES, "all: direct"), O + L + 3 * BYTES + O);
    model.core_byte = 1;
    /* Sliced: post all, combine a slice of each, and read all the slices. */
    EXPECT_EQUAL(time_of(COLL_ALLREDUCE, 4, 1, BYTES, "all: team"),
                 3 * BYTES + 2 * NEAR + 7 * POST);
}

int main(void) {
    test_latencies();
    test_teams();
    test_bandwidths();
}
