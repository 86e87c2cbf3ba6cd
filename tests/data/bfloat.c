/* Reducing MPIX_BFLOAT16, against a search for the nearest of its numbers. */
#include "support/check.h"

#include <math.h>

enum { COUNT = 20000, SIGN = 0x8000, INFINITE = 0x7f80 };

/* Infinity comes out as 2^128, which is where rounding places it. */
static double magnitude(int bits) {
    int exponent = bits >> 7 & 0xff, fraction = bits & 0x7f;
    return exponent ? ldexp(128 + fraction, exponent - 134) : ldexp(fraction, -133);
}

static double value_of(int bits) {
    if ((bits & ~SIGN) > INFINITE) return NAN;
    return copysign((bits & ~SIGN) == INFINITE ? INFINITY : magnitude(bits), bits & SIGN ? -1 : 1);
}

static int nearest(double value) {
    int low = 0, high = INFINITE;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        *(magnitude(middle) <= fabs(value) ? &low : &high) = middle;
    }
    double halfway = (magnitude(low) + magnitude(high)) / 2;
    bool rises = fabs(value) > halfway || (fabs(value) == halfway && low % 2);
    return (rises ? high : low) | (signbit(value) ? SIGN : 0);
}

static double apply(MPI_Op op, double a, double b) {
    if (op == MPI_SUM) return a + b;
    if (op == MPI_PROD) return a * b;
    return (op == MPI_MIN ? b < a : b > a) ? b : a;
}

/* Half the pairs are of like size, so that their sums round and tie. */
static void test_operation(MPI_Op op, uint64_t *state) {
    static uint16_t left[COUNT], right[COUNT], result[COUNT];
    for (int i = 0; i < COUNT; i++) {
        left[i] = (uint16_t)random_next(state);
        result[i] = right[i] = left[i] ^ (uint16_t)(random_next(state) & (i % 2 ? 0xffff : 0x83ff));
    }
    EXPECT(!MPI_Reduce_local(left, result, COUNT, MPIX_BFLOAT16, op));
    for (int i = 0; i < COUNT; i++) {
        double exact = apply(op, value_of(left[i]), value_of(right[i]));
        if (isnan(exact) ? !isnan(value_of(result[i])) : result[i] != nearest(exact))
            FAIL("%04x and %04x give %04x", left[i], right[i], result[i]);
    }
}

static void test_locations(void) {
    MPI_Datatype pair;
    struct {
        uint16_t value;
        int index;
    } minus_two = {0xc000, 1}, found = {0xbf80, 0};
    MPI_Type_get_value_index(MPIX_BFLOAT16, MPI_INT, &pair);
    EXPECT(!MPI_Reduce_local(&minus_two, &found, 1, pair, MPI_MINLOC));
    EXPECT(found.value == 0xc000 && found.index == 1);
}

int main(void) {
    test_start();
    uint64_t state = random_seed();
    const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};
    for (int i = 0; i < LENGTH(ops); i++) test_operation(ops[i], &state);
    test_locations();
    return test_finish();
}
