/* external32 against bytes worked out from the standard's tables. */
#include "support/check.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

#define REPRESENTATION "external32"

static MPI_Aint parse_hex(const char *text, unsigned char *bytes) {
    MPI_Aint count = 0;
    for (; *text; text += 2)
        bytes[count++] = (unsigned char)strtol((char[]){text[0], text[1], 0}, NULL, 16);
    return count;
}

/* Packs `value` to the given bytes, and unpacks those to the first `significant` bytes of it. */
static void expect_bytes(MPI_Datatype type, const void *value, size_t significant,
                         const char *hex) {
    unsigned char expected[32], actual[32];
    _Alignas(16) char back[32] = {0};
    MPI_Aint bytes = parse_hex(hex, expected), size, position = 0;
    MPI_Pack_external_size(REPRESENTATION, 1, type, &size);
    MPI_Pack_external(REPRESENTATION, value, 1, type, actual, sizeof actual, &position);
    if (size != bytes || position != bytes || memcmp(actual, expected, bytes) != 0)
        FAIL("did not pack to %s", hex);
    position = 0;
    MPI_Unpack_external(REPRESENTATION, expected, bytes, &position, back, 1, type);
    if (position != bytes || memcmp(back, value, significant) != 0)
        FAIL("did not unpack from %s", hex);
}

#define CASE(handle, type, hex, ...)                                                               \
    expect_bytes(handle, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), hex)

static void integers(void) {
    MPI_Datatype bytes[] = {MPI_PACKED,    MPI_BYTE,        MPI_CHAR,
                            MPI_CHARACTER, MPI_SIGNED_CHAR, MPI_UNSIGNED_CHAR,
                            MPI_INT8_T,    MPI_UINT8_T,     MPI_INTEGER1};
    MPI_Datatype twos[] = {MPI_SHORT,    MPI_UNSIGNED_SHORT, MPI_INT16_T,
                           MPI_UINT16_T, MPI_INTEGER2,       MPI_REAL2};
    MPI_Datatype fours[] = {MPI_INT,      MPI_UNSIGNED, MPI_INT32_T,
                            MPI_UINT32_T, MPI_INTEGER,  MPI_INTEGER4};
    MPI_Datatype eights[] = {MPI_LONG_LONG, MPI_UNSIGNED_LONG_LONG,
                             MPI_INT64_T,   MPI_UINT64_T,
                             MPI_AINT,      MPI_COUNT,
                             MPI_OFFSET,    MPI_INTEGER8};
    for (int i = 0; i < LENGTH(bytes); i++) CASE(bytes[i], uint8_t, "e9", 0xE9);
    for (int i = 0; i < LENGTH(twos); i++) CASE(twos[i], uint16_t, "8102", 0x8102);
    for (int i = 0; i < LENGTH(fours); i++) CASE(fours[i], uint32_t, "81020304", 0x81020304);
    for (int i = 0; i < LENGTH(eights); i++)
        CASE(eights[i], uint64_t, "8102030405060708", 0x8102030405060708);
    CASE(MPI_INTEGER16, __int128, "fffffffffffffffffffffffffffffefe", -258);
    CASE(MPI_LONG, long, "fffffefe", -258);
    CASE(MPI_LONG, long, "7fffffff", 0x7FFFFFFF);
    CASE(MPI_UNSIGNED_LONG, long, "fffffefe", 0xFFFFFEFE);
    CASE(MPI_WCHAR, wchar_t, "fb01", 0xFB01);
}

static void logicals(void) {
    CASE(MPI_C_BOOL, bool, "01", true);
    CASE(MPI_CXX_BOOL, bool, "00", false);
    CASE(MPI_LOGICAL, int, "00000001", 1);
    CASE(MPI_LOGICAL1, int8_t, "01", 1);
    CASE(MPI_LOGICAL2, int16_t, "0001", 1);
    CASE(MPI_LOGICAL4, int32_t, "00000001", 1);
    CASE(MPI_LOGICAL8, int64_t, "0000000000000001", 1);
    CASE(MPI_LOGICAL16, __int128, "00000000000000000000000000000001", 1);
    int logical;
    MPI_Unpack_external(REPRESENTATION, "\x80\0\0\0", 4, &(MPI_Aint){0}, &logical, 1, MPI_LOGICAL);
    EXPECT_EQUAL(logical, 1);
}

static void reals(void) {
    typedef float quad __attribute__((mode(TF)));
    MPI_Datatype floats[] = {MPI_FLOAT, MPI_REAL, MPI_REAL4},
                 doubles[] = {MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8};
    MPI_Datatype float_pairs[] = {MPI_C_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX, MPI_COMPLEX8,
                                  MPI_2REAL};
    MPI_Datatype double_pairs[] = {MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX,
                                   MPI_COMPLEX16, MPI_2DOUBLE_PRECISION};
    for (int i = 0; i < 3; i++) CASE(floats[i], float, "c0200000", -2.5F);
    for (int i = 0; i < 3; i++) CASE(doubles[i], double, "c004000000000000", -2.5);
    for (int i = 0; i < 5; i++) CASE(float_pairs[i], float, "3f800000c0200000", 1, -2.5F);
    for (int i = 0; i < 5; i++)
        CASE(double_pairs[i], double, "3ff0000000000000c004000000000000", 1, -2.5);
    CASE(MPI_COMPLEX4, uint16_t, "3c00c100", 0x3C00, 0xC100);
#define ONE "3fff0000000000000000000000000000"
#define MINUS_2_5 "c0004000000000000000000000000000"
    CASE(MPI_REAL16, quad, MINUS_2_5, -2.5);
    CASE(MPI_COMPLEX32, quad, ONE MINUS_2_5, 1, -2.5);
    /* Being static, these have zeros in any padding. */
    static const long double numbers[] = {1, -2.5L, 1 + 0x1p-63L, INFINITY};
    expect_bytes(MPI_C_LONG_DOUBLE_COMPLEX, numbers, 32, ONE MINUS_2_5);
    expect_bytes(MPI_CXX_LONG_DOUBLE_COMPLEX, numbers, 32, ONE MINUS_2_5);
    expect_bytes(MPI_LONG_DOUBLE, &numbers[2], 16, "3fff0000000000000002000000000000");
    expect_bytes(MPI_LONG_DOUBLE, &numbers[3], 16, "7fff0000000000000000000000000000");
}

static void mixtures(void) {
    static const struct {
        short value;
        int index;
    } short_int = {1, 2};
    static const struct {
        long value;
        int index;
    } long_int = {-1, 2};
    expect_bytes(MPI_SHORT_INT, &short_int, sizeof short_int, "000100000002");
    expect_bytes(MPI_LONG_INT, &long_int, sizeof long_int, "ffffffff00000002");

    enum { COUNT = 3000 };
    static long numbers[2 * COUNT], back[2 * COUNT];
    static uint32_t external[COUNT];
    for (long i = 0; i < COUNT; i++) numbers[2 * i] = -i;
    MPI_Datatype type;
    MPI_Type_vector(COUNT, 1, 2, MPI_LONG, &type);
    MPI_Type_commit(&type);
    MPI_Pack_external_c(REPRESENTATION, numbers, 1, type, external, sizeof external,
                        &(MPI_Count){0});
    for (int i = 0; i < COUNT; i++) EXPECT_EQUAL((int)__builtin_bswap32(external[i]), -i);
    MPI_Unpack_external_c(REPRESENTATION, external, sizeof external, &(MPI_Count){0}, back, 1,
                          type);
    EXPECT(memcmp(back, numbers, sizeof back) == 0);
    MPI_Type_free(&type);
}

static void values_that_do_not_fit(void) {
    char out[8];
    MPI_Aint position = 0;
    errors_return();
    EXPECT_ERROR(
        MPI_Pack_external(REPRESENTATION, &(long){1L << 31}, 1, MPI_LONG, out, 8, &position),
        MPI_ERR_CONVERSION, "0x80000000 does not fit in the 4 bytes");
    EXPECT_ERROR(
        MPI_Pack_external(REPRESENTATION, &(long){-1}, 1, MPI_UNSIGNED_LONG, out, 8, &position),
        MPI_ERR_CONVERSION, "MPI_UNSIGNED_LONG");
    EXPECT_ERROR(
        MPI_Pack_external(REPRESENTATION, &(wchar_t){0x1F3BC}, 1, MPI_WCHAR, out, 8, &position),
        MPI_ERR_CONVERSION, "MPI_WCHAR");
    EXPECT_EQUAL(position, 0);
}

int main(void) {
    test_start();
    integers();
    logicals();
    reals();
    mixtures();
    values_that_do_not_fit();
    return test_finish();
}
