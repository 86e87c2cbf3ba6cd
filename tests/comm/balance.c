/* MPI_Dims_create against a search of every factorization. */
#include "support/check.h"

#include <limits.h>

/* Over all ways to split `rest` into `count` factors that follow `previous`, in descending order.
 */
static int least_spread(int rest, int count, int largest, int previous) {
    if (count == 0) return rest == 1 ? largest - previous : INT_MAX;
    int least = INT_MAX;
    for (int factor = 1; factor <= previous && factor <= rest; factor++) {
        if (rest % factor != 0) continue;
        int spread = least_spread(rest / factor, count - 1, largest ?: factor, factor);
        if (spread < least) least = spread;
    }
    return least;
}

static int balanced_spread(int size, int count) {
    int extents[40] = {0};
    int64_t product = 1;
    EXPECT(!MPI_Dims_create(size, count, extents));
    for (int i = 0; i < count; i++) {
        EXPECT(i == 0 || extents[i] <= extents[i - 1]);
        product *= extents[i];
    }
    EXPECT_EQUAL(product, size);
    return extents[0] - extents[count - 1];
}

static void test_large(void) {
    EXPECT_EQUAL(balanced_spread(INT_MAX, 3), INT_MAX - 1);
    EXPECT_EQUAL(balanced_spread(1290 * 1290 * 1290, 3), 0);
    EXPECT_EQUAL(balanced_spread(1 << 30, 30), 0);
    EXPECT_EQUAL(balanced_spread(1 << 30, 40), 1);
    EXPECT_EQUAL(balanced_spread(2903040 * 739, 20), 738); /* very many ties */
    for (int count = 1; count <= 40; count++)
        balanced_spread(2095133040, count); /* most divisors */
}

static void test_given_extents(void) {
    int extents[] = {0, 3, 0};
    EXPECT(!MPI_Dims_create(36, 3, extents));
    EXPECT(extents[0] == 4 && extents[1] == 3 && extents[2] == 3);
    int tied[3] = {0}; /* 20 x 18 x 14 has the same spread */
    EXPECT(!MPI_Dims_create(5040, 3, tied) && tied[0] == 21 && tied[1] == 16 && tied[2] == 15);
    EXPECT(!MPI_Dims_create(36, 3, extents) && !MPI_Dims_create(1, 0, NULL));
    EXPECT_ERROR(MPI_Dims_create(72, 3, extents), MPI_ERR_DIMS, "no grid of 72 nodes");
    EXPECT_ERROR(MPI_Dims_create(7, 2, (int[]){3, 0}), MPI_ERR_DIMS, "no grid of 7 nodes");
    EXPECT_ERROR(MPI_Dims_create(4, 2, (int[]){0, -2}), MPI_ERR_DIMS, "dims[1] is -2");
    EXPECT_ERROR(MPI_Dims_create(0, 1, (int[]){0}), MPI_ERR_ARG, "nnodes is 0");
}

int main(void) {
    test_start();
    errors_return();
    for (int size = 1; size <= 2600; size++)
        for (int count = 1; count <= 6; count++)
            EXPECT_EQUAL(balanced_spread(size, count), least_spread(size, count, 0, size));
    test_large();
    test_given_extents();
    return test_finish();
}
