/* What finishes between hosts while one end makes no MPI call. The arguments name the parts that
 * the network is to pass, beyond that for windows. */
#include "p2p/traffic.h"

#include <string.h>

/* The hosts' first ranks have met in MPI_Init. */
static void first_send_needs_no_receiver(void) {
    int sender = world_size / 2 - 1, receiver = world_size - 1;
    if (world_rank == sender) {
        outside_wait();
        send_message(SMALL, receiver, 1, WORLD);
        outside_wake(receiver);
    } else if (world_rank == receiver) {
        outside_wake(sender);
        outside_wait();
        receive_message(SMALL, sender, 1, WORLD);
    }
}

static void isend_needs_no_sender(int bytes) {
    int receiver = world_size - 1;
    if (world_rank == 0) {
        struct payload out = payload_filled(bytes, 0, 2);
        MPI_Request request;
        MPI_Ssend(NULL, 0, MPI_BYTE, receiver, 0, WORLD);
        MPI_Isend(BUFFER(out), receiver, 2, WORLD, &request);
        outside_wait();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        payload_free(&out);
    } else if (world_rank == receiver) {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        receive_message(bytes, 0, 2, WORLD);
        outside_wake(0);
    }
}

static void count(MPI_Win window, int target, MPI_Aint place) {
    long one = 1, old = -1;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
    MPI_Fetch_and_op(&one, &old, MPI_LONG, target, place, MPI_SUM, window);
    MPI_Win_unlock(target, window);
    EXPECT_EQUAL(old, 0);
    MPI_Win_lock_all(0, window);
    MPI_Accumulate(&one, 1, MPI_LONG, target, place, 1, MPI_LONG, MPI_SUM, window);
    MPI_Win_flush(target, window);
    MPI_Get(&old, 1, MPI_LONG, target, place, 1, MPI_LONG, window);
    MPI_Win_unlock_all(window);
    EXPECT_EQUAL(old, 2);
}

static void locks_need_no_target(bool is_dynamic) {
    int target = world_size - 1;
    long counter = 0;
    MPI_Aint place = is_dynamic ? (MPI_Aint)&counter : 0;
    MPI_Win window;
    if (is_dynamic) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
        MPI_Win_attach(window, &counter, sizeof counter);
    } else {
        MPI_Win_create(&counter, sizeof counter, 1, MPI_INFO_NULL, WORLD, &window);
    }
    MPI_Bcast(&place, 1, MPI_AINT, target, WORLD);
    MPI_Barrier(WORLD);
    if (world_rank == 0) {
        outside_wait();
        count(window, target, place);
        outside_wake(target);
    } else if (world_rank == target) {
        outside_wake(0);
        outside_wait();
        EXPECT_EQUAL(counter, 2);
    }
    MPI_Win_free(&window);
}

static bool is_named(char **arguments, const char *part) {
    while (*arguments && strcmp(*arguments, part) != 0) arguments++;
    return *arguments;
}

/* Windows come last, since the thread that they start would pass the other parts too. */
int main(int argc __attribute__((unused)), char **argv) {
    test_start();
    outside_set_up();
    if (is_named(argv, "first_send")) first_send_needs_no_receiver();
    if (is_named(argv, "isend")) isend_needs_no_sender(MEDIUM);
    if (is_named(argv, "isend")) isend_needs_no_sender(LARGE);
    locks_need_no_target(false);
    locks_need_no_target(true);
    return test_finish();
}
