/* Remembered stacks are those that glibc unwinds, along random paths of calls. */
#include "job/diagnosis/stack.h"

#include "support/expect.h"

#include <execinfo.h>
#include <string.h>

enum { KINDS = 3 };

static void descend(int depth, uint64_t path);

static __attribute__((noinline)) void compare(void) {
    const char *ours[STACK_MOST_FRAMES];
    void *theirs[STACK_MOST_FRAMES + 1];
    int count = stack_read(ours), their_count = backtrace(theirs, STACK_MOST_FRAMES + 1), skip = 1;
    if (theirs[1] != ours[1]) skip++; /* a sanitizer's frame */
    EXPECT(count == their_count - (skip - 1) || count == STACK_MOST_FRAMES);
    EXPECT(!memcmp(ours + 1, theirs + skip, (size_t)(count - 1) * sizeof *ours));
}

static volatile int returns; /* so that no call is a function's last act */

static __attribute__((noinline)) void with_array(int depth, uint64_t path) {
    volatile char room[40];
    for (size_t i = 0; i < sizeof room; i++) room[i] = 0;
    descend(depth, path);
    returns += room[0];
}

static __attribute__((noinline)) void descend(int depth, uint64_t path) {
    if (!depth) {
        compare();
    } else if (path % KINDS == 0) {
        with_array(depth - 1, path / KINDS);
        returns += 2;
    } else if (path % KINDS == 1) {
        descend(depth - 1, path / KINDS);
        returns += 3;
    } else {
        descend(depth - 1, path / KINDS);
    }
    returns++;
}

int main(void) {
    uint64_t random = random_seed();
    stack_prepare();
    for (int round = 0; round < 3000; round++) {
        int depth = random_between(&random, 0, round % 10 ? 6 : 2 * STACK_MOST_FRAMES);
        uint64_t path = random_next(&random);
        for (int again = 0; again < 2; again++) descend(depth, path);
    }
}
