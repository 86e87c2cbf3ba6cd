/* What goes on the network of each provider that the shim imitates, on two hosts of two ranks. */
#include "network/shim/shim.h"
#include "p2p/traffic.h"

enum { PER_HOST = 2 };

static const struct fabric_counts *counts;
static int other;

static struct fabric_counts before_exchange(int bytes) {
    MPI_Barrier(WORLD);
    struct fabric_counts before = *counts;
    struct payload out = payload_filled(bytes, 0, world_rank), in = payload_empty(bytes, 0);
    MPI_Sendrecv(BUFFER(out), other, 0, BUFFER(in), other, 0, WORLD, MPI_STATUS_IGNORE);
    payload_expect(&in, other, bytes);
    payload_free(&in);
    payload_free(&out);
    return before;
}

static void ranks_share_the_fast_adapters(void) {
    long adapters[2 * PER_HOST];
    MPI_Allgather(&counts->adapter, 1, MPI_LONG, adapters, 1, MPI_LONG, WORLD);
    EXPECT(adapters[0] + adapters[1] == 1 && adapters[2] + adapters[3] == 1);
}

static void two_words_are_injected(void) {
    before_exchange(0);
    struct fabric_counts before = before_exchange(2 * sizeof(double));
    EXPECT(counts->injected > before.injected);
    EXPECT_EQUAL(counts->sent, before.sent);
}

/* Both ends' buffers, and neither twice. */
static void a_long_message_is_one_transfer(bool is_read) {
    struct fabric_counts before = before_exchange(MIB);
    EXPECT_EQUAL(counts->tagged - before.tagged, !is_read);
    EXPECT_EQUAL(counts->tagged_bytes - before.tagged_bytes, is_read ? 0 : MIB);
    EXPECT_EQUAL(counts->long_regions - before.long_regions, is_read ? 2 : 0);
}

/* Neither send has its receive yet, and both end all the same. */
static void a_medium_message_is_read_ahead(void) {
    long before = counts->read_bytes;
    send_message(MEDIUM, other, 1, WORLD);
    receive_message(MEDIUM, other, 1, WORLD);
    EXPECT_EQUAL(counts->read_bytes - before, MEDIUM);
}

static void a_put_has_arrived_after_its_fence(void) {
    struct payload out = payload_filled(MEDIUM, 0, world_rank), in = payload_empty(MEDIUM, 0);
    MPI_Win window;
    MPI_Win_create(in.base, MEDIUM, 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(BUFFER(out), other, 0, MEDIUM, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    payload_expect(&in, other, MEDIUM);
    EXPECT_EQUAL(counts->writes, 1);
    MPI_Win_free(&window);
    payload_free(&in);
    payload_free(&out);
}

/* MPI_Win_lock_all asks no other host until it is used, and unlocking waits for the transfers. */
static void locks_are_taken_on_use(void) {
    struct payload shown = payload_filled(LARGE, 0, world_rank), in = payload_empty(LARGE, 0);
    MPI_Win window;
    MPI_Win_create(shown.base, LARGE, 1, MPI_INFO_NULL, WORLD, &window);
    if (world_rank == 0) {
        long before = counts->injected + counts->sent;
        for (int i = 0; i < 100; i++) MPI_Win_lock_all(0, window), MPI_Win_unlock_all(window);
        EXPECT(counts->injected + counts->sent - before < 100);
        MPI_Win_lock_all(0, window);
        MPI_Get(BUFFER(in), other, 0, LARGE, MPI_BYTE, window);
        MPI_Win_unlock_all(window);
        payload_expect(&in, other, LARGE);
    }
    MPI_Win_free(&window);
    payload_free(&in);
    payload_free(&shown);
}

int main(void) {
    test_start();
    counts = dlsym(dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NOLOAD), "test_fabric_counts");
    EXPECT(counts);
    other = (world_rank + PER_HOST) % world_size;
    bool is_verbs = !strcmp(getenv("TEST_FABRIC") ?: "", "verbs");
    ranks_share_the_fast_adapters();
    two_words_are_injected();
    if (is_verbs) a_medium_message_is_read_ahead();
    a_long_message_is_one_transfer(is_verbs);
    a_put_has_arrived_after_its_fence();
    locks_are_taken_on_use();
    return test_finish();
}
