/* Every predefined operation on every predefined type, against arithmetic done in the widest type
 * and rounded once. Operands have few enough bits that the wide result is exact. */
#include "support/check.h"

#include <limits.h>
#include <string.h>

typedef float quad __attribute__((mode(TF)));
typedef unsigned __int128 uint128;

enum family { TEXT, BYTE, SIGNED, UNSIGNED, LOGICAL, REAL, COMPLEX };
enum { EXTENDED = 17, MOST = 150 }; /* EXTENDED stands for long double, in place of a size */

static const struct type {
    MPI_Datatype handle;
    enum family family;
    int width; /* the size, or that of a complex number's parts */
} types[] = {
    {MPI_PACKED, TEXT, 1},
    {MPI_CHARACTER, TEXT, 1},
    {MPI_WCHAR, TEXT, 4},
    {MPI_BYTE, BYTE, 1},
    {MPI_CHAR, CHAR_MIN < 0 ? SIGNED : UNSIGNED, 1},
    {MPI_SIGNED_CHAR, SIGNED, 1},
    {MPI_SHORT, SIGNED, 2},
    {MPI_INT, SIGNED, 4},
    {MPI_LONG, SIGNED, 8},
    {MPI_LONG_LONG, SIGNED, 8},
    {MPI_INT8_T, SIGNED, 1},
    {MPI_INT16_T, SIGNED, 2},
    {MPI_INT32_T, SIGNED, 4},
    {MPI_INT64_T, SIGNED, 8},
    {MPI_AINT, SIGNED, 8},
    {MPI_COUNT, SIGNED, 8},
    {MPI_OFFSET, SIGNED, 8},
    {MPI_INTEGER, SIGNED, 4},
    {MPI_INTEGER1, SIGNED, 1},
    {MPI_INTEGER2, SIGNED, 2},
    {MPI_INTEGER4, SIGNED, 4},
    {MPI_INTEGER8, SIGNED, 8},
    {MPI_INTEGER16, SIGNED, 16},
    {MPI_UNSIGNED_CHAR, UNSIGNED, 1},
    {MPI_UNSIGNED_SHORT, UNSIGNED, 2},
    {MPI_UNSIGNED, UNSIGNED, 4},
    {MPI_UNSIGNED_LONG, UNSIGNED, 8},
    {MPI_UNSIGNED_LONG_LONG, UNSIGNED, 8},
    {MPI_UINT8_T, UNSIGNED, 1},
    {MPI_UINT16_T, UNSIGNED, 2},
    {MPI_UINT32_T, UNSIGNED, 4},
    {MPI_UINT64_T, UNSIGNED, 8},
    {MPI_C_BOOL, LOGICAL, 1},
    {MPI_CXX_BOOL, LOGICAL, 1},
    {MPI_LOGICAL, LOGICAL, 4},
    {MPI_LOGICAL1, LOGICAL, 1},
    {MPI_LOGICAL2, LOGICAL, 2},
    {MPI_LOGICAL4, LOGICAL, 4},
    {MPI_LOGICAL8, LOGICAL, 8},
    {MPI_LOGICAL16, LOGICAL, 16},
    {MPI_FLOAT, REAL, 4},
    {MPI_DOUBLE, REAL, 8},
    {MPI_LONG_DOUBLE, REAL, EXTENDED},
    {MPI_REAL, REAL, 4},
    {MPI_DOUBLE_PRECISION, REAL, 8},
    {MPI_REAL4, REAL, 4},
    {MPI_REAL8, REAL, 8},
    {MPI_REAL16, REAL, 16},
    {MPI_C_FLOAT_COMPLEX, COMPLEX, 4},
    {MPI_C_DOUBLE_COMPLEX, COMPLEX, 8},
    {MPI_C_LONG_DOUBLE_COMPLEX, COMPLEX, EXTENDED},
    {MPI_CXX_FLOAT_COMPLEX, COMPLEX, 4},
    {MPI_CXX_DOUBLE_COMPLEX, COMPLEX, 8},
    {MPI_CXX_LONG_DOUBLE_COMPLEX, COMPLEX, EXTENDED},
    {MPI_COMPLEX, COMPLEX, 4},
    {MPI_DOUBLE_COMPLEX, COMPLEX, 8},
    {MPI_COMPLEX8, COMPLEX, 4},
    {MPI_COMPLEX16, COMPLEX, 8},
    {MPI_COMPLEX32, COMPLEX, 16},
#ifdef __FLT16_MAX__
    {MPI_REAL2, REAL, 2},
    {MPIX_C_FLOAT16, REAL, 2},
    {MPI_COMPLEX4, COMPLEX, 2},
#endif
};

static const MPI_Op ops[] = {MPI_SUM,  MPI_PROD, MPI_MIN, MPI_MAX,  MPI_BAND,   MPI_BOR,
                             MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR, MPI_MINLOC, MPI_MAXLOC};

static uint64_t state;

static bool is_integer(struct type type) {
    return type.family == SIGNED || type.family == UNSIGNED;
}
static bool is_floating(struct type type) { return type.family == REAL || type.family == COMPLEX; }
static long part_size(struct type type) { return type.width == EXTENDED ? 16 : type.width; }

static bool is_defined(MPI_Op op, struct type type) {
    if (op == MPI_MINLOC || op == MPI_MAXLOC) return false;
    if (is_integer(type)) return true;
    if (op == MPI_SUM || op == MPI_PROD) return is_floating(type);
    if (op == MPI_MIN || op == MPI_MAX) return type.family == REAL;
    return type.family == (op == MPI_BAND || op == MPI_BOR || op == MPI_BXOR ? BYTE : LOGICAL);
}

static __int128 integer_load(struct type type, const char *bytes) {
    __int128 value = type.family == SIGNED && bytes[type.width - 1] & 0x80 ? -1 : 0;
    memcpy(&value, bytes, type.width);
    return value;
}

#ifdef __FLT16_MAX__
#define FOR_HALF(action)                                                                           \
    case 2:                                                                                        \
        action(_Float16);
#else
#define FOR_HALF(action)
#endif
#define BY_WIDTH(action)                                                                           \
    switch (type.width) {                                                                          \
        FOR_HALF(action) case 4 : action(float);                                                   \
    case 8: action(double);                                                                        \
    case EXTENDED: action(long double);                                                            \
    default: action(quad);                                                                         \
    }
#define LOAD(real) return *(real *)memcpy(&(real){0}, bytes, sizeof(real))
#define STORE(real) return memcpy(bytes, &(real){(real)value}, sizeof(real))

static quad real_load(struct type type, const char *bytes) { BY_WIDTH(LOAD) }
static void *real_store(struct type type, char *bytes, quad value) { BY_WIDTH(STORE) }

static void fill(struct type type, char *bytes, bool with_ties) {
    int bits = type.family == COMPLEX || type.width == 2 ? 4 : 20;
    if (is_floating(type)) {
        real_store(type, bytes, (quad)random_between(&state, -(1 << bits), 1 << bits) / 8);
        if (with_ties) real_store(type, bytes, random_between(&state, -2, 2));
        return;
    }
    /* Zeros, single bits, and anything. */
    int style = random_between(&state, 0, with_ties ? 1 : 3);
    for (int i = 0; i < type.width; i++) bytes[i] = (char)(style < 2 ? 0 : random_next(&state));
    if (style == 1) bytes[random_between(&state, 0, type.width - 1)] = (char)0x80;
}

static uint128 integer_result(MPI_Op op, __int128 a, __int128 b) {
    if (op == MPI_SUM) return (uint128)a + b;
    if (op == MPI_PROD) return (uint128)a * b;
    if (op == MPI_MIN || op == MPI_MAX) return (a < b) == (op == MPI_MIN) ? a : b;
    if (op == MPI_BAND) return a & b;
    if (op == MPI_BOR) return a | b;
    if (op == MPI_BXOR) return a ^ b;
    return op == MPI_LAND ? a && b : op == MPI_LOR ? a || b : !a != !b;
}

static bool real_is(struct type type, const char *actual, quad expected) {
    char rounded[16];
    return real_load(type, actual) == real_load(type, real_store(type, rounded, expected));
}

static bool is_right(MPI_Op op, struct type type, const char *left, const char *right,
                     const char *result) {
    if (!is_floating(type)) {
        uint128 expected = integer_result(op, integer_load(type, left), integer_load(type, right));
        return memcmp(result, &expected, type.width) == 0;
    }
    quad a = real_load(type, left), b = real_load(type, right);
    if (type.family == REAL)
        return real_is(type, result,
                       op == MPI_SUM                ? a + b
                       : op == MPI_PROD             ? a * b
                       : (a < b) == (op == MPI_MIN) ? a
                                                    : b);
    long part = part_size(type);
    quad ai = real_load(type, left + part), bi = real_load(type, right + part);
    return real_is(type, result, op == MPI_SUM ? a + b : a * b - ai * bi) &&
           real_is(type, result + part, op == MPI_SUM ? ai + bi : a * bi + ai * b);
}

static void check_operation(MPI_Op op, struct type type, int count) {
    static char in_room[MOST * 32 + 64], before[MOST * 32 + 64], inout_room[MOST * 32 + 128];
    char *in = in_room + random_between(&state, 0, 63),
         *inout = inout_room + random_between(&state, 0, 63);
    long size = part_size(type) * (type.family == COMPLEX ? 2 : 1), bytes = count * size;
    for (long at = 0; at < bytes; at += part_size(type))
        fill(type, in + at, false), fill(type, before + at, false);
    memcpy(inout, before, bytes + 64);
    int code = MPI_Reduce_local(in, inout, count, type.handle, op);
    if (!is_defined(op, type)) return EXPECT_ERROR(code, MPI_ERR_OP, "is not defined for MPI");
    EXPECT(code == MPI_SUCCESS && memcmp(inout + bytes, before + bytes, 64) == 0);
    for (long at = 0; at < bytes; at += size)
        if (!is_right(op, type, in + at, before + at, inout + at))
            FAIL("operation %p on type %p: element %ld of %d", (void *)op, (void *)type.handle,
                 at / size, count);
}

static int compare(struct type type, const char *a, const char *b) {
    if (is_floating(type))
        return (real_load(type, a) > real_load(type, b)) -
               (real_load(type, a) < real_load(type, b));
    return (integer_load(type, a) > integer_load(type, b)) -
           (integer_load(type, a) < integer_load(type, b));
}

static void check_pair(MPI_Op op, struct type value, struct type index) {
    enum { COUNT = 20 };
    MPI_Datatype pair;
    MPI_Aint lb, extent, true_extent;
    MPI_Type_get_value_index(value.handle, index.handle, &pair);
    if (pair == MPI_DATATYPE_NULL) return EXPECT(!is_defined(MPI_MIN, value) || !is_integer(index));
    MPI_Type_get_extent(pair, &lb, &extent);
    MPI_Type_get_true_extent(pair, &lb, &true_extent);
    long offset = true_extent - part_size(index);
    char in[COUNT * 32] = {0}, before[COUNT * 32] = {0}, inout[COUNT * 32];
    for (long at = 0; at < COUNT * extent; at += extent) {
        fill(value, in + at, true), fill(index, in + at + offset, false);
        fill(value, before + at, true), fill(index, before + at + offset, false);
    }
    EXPECT(!MPI_Reduce_local(in, memcpy(inout, before, sizeof inout), COUNT, pair, op));
    for (long at = 0; at < COUNT * extent; at += extent) {
        int order = compare(value, in + at, before + at) * (op == MPI_MINLOC ? 1 : -1);
        const char *winner =
            (order ?: compare(index, in + at + offset, before + at + offset)) < 0 ? in : before;
        EXPECT(!compare(value, inout + at, winner + at) &&
               !compare(index, inout + at + offset, winner + at + offset));
    }
    EXPECT_ERROR(MPI_Reduce_local(in, inout, 1, pair, MPI_SUM), MPI_ERR_OP,
                 "MPI_SUM is not defined");
}

static void subtract_evens(void *in, void *inout, MPI_Count *count, MPI_Datatype *type) {
    MPI_Aint lb, extent;
    MPI_Type_get_extent(*type, &lb, &extent);
    for (MPI_Count i = 0; i < *count * extent / 4; i += 2)
        ((int *)inout)[i] = ((int *)in)[i] - ((int *)inout)[i];
}

static void on_a_derived_type(MPI_Op op, int sign) {
    enum { COUNT = 6000 };
    static int in[COUNT], inout[COUNT];
    for (int i = 0; i < COUNT; i++) in[i] = 5 * i, inout[i] = i;
    MPI_Datatype evens, type;
    MPI_Type_vector(3, 1, 2, MPI_INT, &evens);
    MPI_Type_create_resized(evens, 0, 24, &type);
    MPI_Type_commit(&type);
    EXPECT(!MPI_Reduce_local_c(in, inout, COUNT / 6, type, op));
    for (int i = 0; i < COUNT; i++) EXPECT_EQUAL(inout[i], i % 2 ? i : 5 * i + sign * i);
    int commutes;
    MPI_Op_commutative(op, &commutes);
    EXPECT_EQUAL(commutes, sign > 0);
    MPI_Type_free(&evens), MPI_Type_free(&type);
}

static int64_t elements_seen;

static void count_elements(void *in, void *inout, int *count, MPI_Datatype *type) {
    EXPECT(*count > 0 && *type == MPI_CHAR && (uintptr_t)inout - (uintptr_t)in == 8);
    EXPECT_EQUAL((uintptr_t)in - (uintptr_t)&state, elements_seen);
    elements_seen += *count;
}

/* The function reads nothing, so the buffers need not exist. */
static void more_elements_than_an_int_holds(void) {
    MPI_Op op;
    MPI_Op_create(count_elements, true, &op);
    EXPECT(!MPI_Reduce_local_c(&state, &state + 1, 5000000000, MPI_CHAR, op));
    EXPECT_EQUAL(elements_seen, 5000000000);
    MPI_Op_free(&op);
}

int main(void) {
    test_start();
    errors_return();
    state = random_seed();
    for (int t = 0; t < LENGTH(types); t++) {
        for (int o = 0; o < LENGTH(ops); o++)
            for (int count = 0; count <= MOST; count += random_between(&state, 1, 1 + count / 2))
                check_operation(ops[o], types[t], count);
        for (int i = 0; i < LENGTH(types); i++)
            check_pair(MPI_MINLOC, types[t], types[i]), check_pair(MPI_MAXLOC, types[t], types[i]);
    }
    MPI_Op subtract;
    MPI_Op_create_c(subtract_evens, false, &subtract);
    on_a_derived_type(MPI_SUM, 1);
    on_a_derived_type(subtract, -1);
    MPI_Op_free(&subtract);
    EXPECT(subtract == MPI_OP_NULL);
    more_elements_than_an_int_holds();
    return test_finish();
}
