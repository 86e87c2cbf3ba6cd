/* The handle table against a list of every handle that it has issued. */
#include "base/error.h"
#include "base/object.h"
#include "support/expect.h"

#include <string.h>

enum { ISSUED = 30000 };

static struct issued {
    handle_t handle;
    bool is_live;
} issued[ISSUED];

static void expect_state(struct issued *entry) {
    EXPECT(handle_lookup(entry->handle, HANDLE_INFO) == (entry->is_live ? entry : NULL));
    EXPECT(!handle_lookup(entry->handle, HANDLE_GROUP));
    int refusal = handle_refuse("group", entry->handle, HANDLE_GROUP);
    EXPECT_EQUAL(error_class_of(refusal), MPI_ERR_GROUP);
    EXPECT_EQUAL(strstr(error_message(refusal), "has been freed") == NULL, entry->is_live);
    if (entry->is_live) EXPECT(handle_from_int(handle_to_int(entry->handle)) == entry->handle);
}

static void test_random_lives(uint64_t *random) {
    for (int i = 0; i < ISSUED; i++) {
        EXPECT(!handle_allocate(HANDLE_INFO, &issued[i], &issued[i].handle));
        issued[i].is_live = true;
        struct issued *victim = &issued[random_between(random, 0, i)];
        if (victim->is_live) handle_free(victim->handle);
        victim->is_live = false;
    }
    for (int i = 0; i < ISSUED; i++) expect_state(&issued[i]);
}

static void test_stale_integer(void) {
    handle_t first, later;
    EXPECT(!handle_allocate(HANDLE_INFO, issued, &first));
    int stale = handle_to_int(first);
    handle_free(first);
    for (int reuse = 1; reuse < 200; reuse++) {
        EXPECT(!handle_allocate(HANDLE_INFO, issued, &later));
        EXPECT_EQUAL((uint32_t)later, (uint32_t)first);
        EXPECT(handle_from_int(handle_to_int(later)) == later);
        EXPECT(!handle_lookup(first, HANDLE_INFO));
        if (reuse % 64) EXPECT(!handle_lookup(handle_from_int(stale), HANDLE_INFO));
        handle_free(later);
    }
}

static void test_noise(uint64_t *random) {
    for (int i = 0; i < 10000; i++) {
        handle_t noise = random_next(random);
        EXPECT(!handle_lookup(noise, HANDLE_INFO));
        EXPECT(!handle_lookup(handle_from_int((int)noise), HANDLE_GROUP));
        EXPECT_EQUAL(error_class_of(handle_refuse("info", noise, HANDLE_INFO)), MPI_ERR_INFO);
    }
}

static int destroyed;
static void count_destruction(struct object *object) { destroyed += object != NULL; }

static void test_object_outlives_handle(void) {
    static struct object object;
    object_init(&object, count_destruction);
    for (int i = 0; i < 2; i++) EXPECT(!object_publish(object_retain(&object), HANDLE_GROUP));
    object_withdraw(&object);
    EXPECT(handle_lookup(object.handle, HANDLE_GROUP) == &object);
    object_withdraw(&object);
    EXPECT(!handle_lookup(object.handle, HANDLE_GROUP));
    EXPECT_EQUAL(destroyed, 0);
    object_release(&object);
    EXPECT_EQUAL(destroyed, 1);
}

int main(void) {
    uint64_t random = random_seed();
    test_random_lives(&random);
    test_stale_integer();
    test_noise(&random);
    test_object_outlives_handle();
}
