#include "base/bias.h"
#include "support/expect.h"

#include <pthread.h>

enum { VISITS = 200 };

static struct bias bias;
static struct lock lock;
static volatile int64_t count;
static _Atomic bool is_over;

/* Returns whether it went round the lock. */
static bool add_one(void) {
    bias_acquire(&bias, &lock, lock_acquire);
    bool is_favoured = !lock.held;
    int64_t before = count;
    for (volatile int i = 0; i < 20; i++) continue;
    count = before + 1;
    bias_release(&bias, &lock);
    return is_favoured;
}

/* Each visit comes while the other thread is favoured. */
static void *visit(void *unused) {
    for (int i = 0; i < VISITS; i++) {
        while (!bias.favoured) sched_yield();
        EXPECT(!add_one());
    }
    is_over = true;
    return unused;
}

int main(void) {
    int64_t added = 0;
    for (; added < 2 * BIAS_STREAK; added++) EXPECT(!add_one());
    bias_allow(&bias);
    if (!bias.is_allowed) {
        puts("skipped: the kernel has no membarrier");
        return TEST_SKIPPED;
    }
    for (int i = 0; i < 2 * BIAS_STREAK; i++, added++) EXPECT_EQUAL(add_one(), i > BIAS_STREAK);
    pthread_t visitor;
    EXPECT(!pthread_create(&visitor, NULL, visit, NULL));
    for (; !is_over; added++) add_one();
    pthread_join(visitor, NULL);
    EXPECT_EQUAL(count, added + VISITS);
    return 0;
}
