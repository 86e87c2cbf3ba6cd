/* Published names in a folder that two NFS clients share. Run it with the argument "abandon" first.
 */
#include "io/scratch.h"

#include <string.h>
#include <unistd.h>

static char ports[2][MPI_MAX_PORT_NAME], found[MPI_MAX_PORT_NAME];

static void expect_absent(const char *service) {
    EXPECT_ERROR(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_ERR_NAME, "no running");
}

static void expect_published(const char *service, int rank) {
    OK(MPI_Lookup_name(service, MPI_INFO_NULL, found));
    EXPECT(!strcmp(found, ports[rank]));
}

static void publish_on(int rank, const char *service) {
    MPI_Barrier(WORLD);
    usleep(30000); /* the server's clock ticks */
    if (world_rank == rank) OK(MPI_Publish_name(service, MPI_INFO_NULL, ports[rank]));
    MPI_Barrier(WORLD);
}

static void unpublish_on(int rank, const char *service) {
    MPI_Barrier(WORLD);
    if (world_rank == rank) OK(MPI_Unpublish_name(service, MPI_INFO_NULL, ports[rank]));
    MPI_Barrier(WORLD);
    expect_absent(service);
}

/* Neither a look nor another name's publication may do away with it. */
static void test_name_reaches_other_client(void) {
    expect_absent("first");
    publish_on(0, "first");
    expect_published("first", 0);
    EXPECT_ERROR(MPI_Publish_name("first", MPI_INFO_NULL, ports[1]), MPI_ERR_SERVICE, "already");
    publish_on(1, "second");
    expect_published("first", 0);
    expect_published("second", 1);
    unpublish_on(0, "first");
    unpublish_on(1, "second");
}

static void test_name_ends_with_its_process(void) {
    if (world_rank == 1) expect_absent("abandoned");
    publish_on(1, "abandoned");
    expect_published("abandoned", 1);
    unpublish_on(1, "abandoned");
}

static void test_one_rival_wins(void) {
    for (int round = 0; round < 3; round++) {
        MPI_Barrier(WORLD);
        int wins[2], has_won = !MPI_Publish_name("contested", MPI_INFO_NULL, ports[world_rank]);
        MPI_Allgather(&has_won, 1, MPI_INT, wins, 1, MPI_INT, WORLD);
        EXPECT_EQUAL(wins[0] + wins[1], 1);
        expect_published("contested", wins[1]);
        unpublish_on(wins[1], "contested");
    }
}

int main(int argc, char **argv) {
    setenv("TUTTI_NAMES", "names", true);
    test_start();
    errors_return();
    EXPECT(!chdir(getenv("TEST_NFS") ?: "") && !chdir(world_rank ? "1" : "0"));
    OK(MPI_Open_port(MPI_INFO_NULL, ports[world_rank]));
    if (argc > 1 && !strcmp(argv[1], "abandon")) {
        OK(MPI_Publish_name("abandoned", MPI_INFO_NULL, ports[0]));
        return test_finish();
    }
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_CHAR, ports, MPI_MAX_PORT_NAME, MPI_CHAR, WORLD);
    test_name_ends_with_its_process();
    test_name_reaches_other_client();
    test_one_rival_wins();
    OK(MPI_Close_port(ports[world_rank]));
    return test_finish();
}
