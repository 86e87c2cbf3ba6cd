/* Error codes keep their class for ever, and their message for a while. */
#include "base/error.h"
#include "support/expect.h"

#include <string.h>

static void test_every_class(void) {
    for (int class = MPI_ERR_BUFFER; class <= MPI_ERR_ABI; class += 1) {
        int code = error_new(class, "number %d", class);
        char expected[32];
        snprintf(expected, sizeof expected, "call: number %d", class);
        error_add_context(code, "call");
        EXPECT(code > MPI_T_ERR_PVAR_NO_ATOMIC && code < MPI_ERR_LASTCODE);
        EXPECT_EQUAL(error_class_of(code), class);
        EXPECT_EQUAL(error_class_of(class), class);
        EXPECT(!strcmp(error_message(code), expected));
        EXPECT(!error_message(class));
    }
}

static void test_old_code(void) {
    int old = error_new(MPI_ERR_TAG, "old");
    for (int i = 0; i < 1000; i++) EXPECT(error_new(MPI_ERR_RANK, "newer") != old);
    EXPECT_EQUAL(error_class_of(old), MPI_ERR_TAG);
    EXPECT(!error_message(old));
}

/* Some errors are of the class that is looked at, and others pass between them. */
static void test_codes_are_not_reused(void) {
    enum { COUNT = 20000 };
    static int codes[COUNT];
    uint64_t random = random_seed();
    for (int i = 0; i < COUNT; i++) {
        codes[i] = error_new(MPI_ERR_COMM, "%d", i);
        EXPECT(error_message(codes[i]));
        if (random_between(&random, 0, 1)) EXPECT(error_new(MPI_ERR_ROOT, "between"));
        int earlier = random_between(&random, 0, i);
        const char *message = error_message(codes[earlier]);
        EXPECT_EQUAL(error_class_of(codes[earlier]), MPI_ERR_COMM);
        EXPECT(message ? atoi(message) == earlier : earlier < i - 50);
    }
}

static void test_long_message(void) {
    int code = error_new(MPI_ERR_ARG, "%2000s", "end");
    error_add_context(code, "call");
    EXPECT_EQUAL(strlen(error_message(code)), MPI_MAX_ERROR_STRING - 1);
}

int main(void) {
    test_every_class();
    test_old_code();
    test_codes_are_not_reused();
    test_long_message();
    const int not_codes[] = {-1, INT32_MIN, MPI_ERR_ABI + 1, 1000, MPI_ERR_LASTCODE + 1, INT32_MAX};
    for (int i = 0; i < LENGTH(not_codes); i++) EXPECT_EQUAL(error_class_of(not_codes[i]), -1);
}
