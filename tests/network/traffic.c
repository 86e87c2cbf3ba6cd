/* What each kind of operation puts on the network, on two hosts of four ranks. */
#include "network/shim/shim.h"
#include "support/check.h"

#include <dlfcn.h>

enum { PER_HOST = 4, LARGE = 1 << 20 };

static const struct fabric_counts *counts;
static char data[LARGE];

static long messages(void) { return counts->injected + counts->sent + counts->tagged; }

static void peers_are_connected_on_first_use(void) {
    EXPECT_EQUAL(counts->peers, world_rank % PER_HOST == 0);
}

static void short_allreduce_sends_one_message_from_each_host(void) {
    enum { CALLS = 1000 };
    MPI_Comm host;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    long sent = 0;
    for (int round = 0; round < 2; round++) { /* the first attaches the teams */
        sent = -messages();
        for (int call = 0; call < CALLS; call++) {
            double sum = 1;
            MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
            EXPECT_EQUAL(sum, world_size);
        }
        sent += messages();
    }
    MPI_Allreduce(MPI_IN_PLACE, &sent, 1, MPI_LONG, MPI_SUM, host);
    EXPECT_EQUAL(sent, CALLS);
    MPI_Comm_free(&host);
}

static struct fabric_counts before_exchange(int bytes) {
    int other = (world_rank + PER_HOST) % world_size;
    static char received[LARGE];
    struct fabric_counts before = *counts;
    MPI_Sendrecv(data, bytes, MPI_BYTE, other, 0, received, bytes, MPI_BYTE, other, 0, WORLD,
                 MPI_STATUS_IGNORE);
    return before;
}

static void short_messages_are_injected_and_long_ones_not_copied(void) {
    before_exchange(0);
    struct fabric_counts before = before_exchange(8);
    EXPECT(counts->injected > before.injected);
    EXPECT_EQUAL(counts->sent, before.sent);
    before = before_exchange(LARGE);
    EXPECT_EQUAL(counts->tagged_bytes - before.tagged_bytes, LARGE);
    EXPECT_EQUAL(counts->sent, before.sent);
}

static void puts_and_gets_are_native(void) {
    int other = (world_rank + PER_HOST) % world_size;
    char *base;
    MPI_Win window;
    MPI_Win_allocate(LARGE, 1, MPI_INFO_NULL, WORLD, &base, &window);
    memset(data, world_rank, LARGE);
    MPI_Win_fence(0, window);
    MPI_Put(data, LARGE, MPI_BYTE, other, 0, LARGE, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    char last = -1;
    MPI_Get(&last, 1, MPI_BYTE, other, LARGE - 1, 1, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    EXPECT(base[0] == other && last == world_rank);
    EXPECT(counts->writes == 1 && counts->reads == 1);
    MPI_Win_free(&window);
}

int main(void) {
    test_start();
    counts = dlsym(dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NOLOAD), "test_fabric_counts");
    EXPECT(counts);
    peers_are_connected_on_first_use();
    short_allreduce_sends_one_message_from_each_host();
    short_messages_are_injected_and_long_ones_not_copied();
    puts_and_gets_are_native();
    return test_finish();
}
