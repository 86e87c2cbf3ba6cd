/* MPI_MINLOC and MPI_MAXLOC, on pairs packed without padding. */
#include "data/kernels.h"
#include "data/numbers.h"

#include <string.h>

typedef bool is_less_function(const char *a, const char *b);

#define DEFINE_IS_LESS(name, type)                                                                 \
    static inline bool is_less_##name(const char *a, const char *b) {                              \
        type x, y;                                                                                 \
        memcpy(&x, a, sizeof x);                                                                   \
        memcpy(&y, b, sizeof y);                                                                   \
        return x < y;                                                                              \
    }

DEFINE_IS_LESS(int8, int8_t)
DEFINE_IS_LESS(int16, int16_t)
DEFINE_IS_LESS(int32, int32_t)
DEFINE_IS_LESS(int64, int64_t)
DEFINE_IS_LESS(int128, int128)
DEFINE_IS_LESS(uint8, uint8_t)
DEFINE_IS_LESS(uint16, uint16_t)
DEFINE_IS_LESS(uint32, uint32_t)
DEFINE_IS_LESS(uint64, uint64_t)
IF_HALF(DEFINE_IS_LESS(half, _Float16))
DEFINE_IS_LESS(float, float)
DEFINE_IS_LESS(double, double)
DEFINE_IS_LESS(extended, long double)
DEFINE_IS_LESS(quad, quad)

static inline bool is_less_bfloat(const char *a, const char *b) {
    bfloat x, y;
    memcpy(&x, a, sizeof x);
    memcpy(&y, b, sizeof y);
    return bfloat_widen(x) < bfloat_widen(y);
}

static is_less_function *const is_less_functions[FORMAT_COUNT] = {
    [FORMAT_INT8] = is_less_int8,         [FORMAT_INT16] = is_less_int16,
    [FORMAT_INT32] = is_less_int32,       [FORMAT_INT64] = is_less_int64,
    [FORMAT_INT128] = is_less_int128,     [FORMAT_UINT8] = is_less_uint8,
    [FORMAT_UINT16] = is_less_uint16,     [FORMAT_UINT32] = is_less_uint32,
    [FORMAT_UINT64] = is_less_uint64,     [FORMAT_FLOAT] = is_less_float,
    [FORMAT_DOUBLE] = is_less_double,     [FORMAT_EXTENDED] = is_less_extended,
    [FORMAT_QUAD] = is_less_quad,         [FORMAT_BFLOAT] = is_less_bfloat,
    IF_HALF([FORMAT_HALF] = is_less_half)};

struct operands {
    char *result;
    const char *left, *right;
    int64_t bytes;
    bool wants_maximum;
};

/* Between values that are equal, or that a NaN leaves unordered, the lower index wins. */
static ALWAYS_INLINE void locate(struct operands operands, enum format value, int64_t value_size,
                                 enum format index, int64_t index_size) {
    is_less_function *value_is_less = is_less_functions[value];
    is_less_function *index_is_less = is_less_functions[index];
    for (int64_t at = 0; at < operands.bytes; at += value_size + index_size) {
        const char *left = operands.left + at, *right = operands.right + at;
        bool rises = value_is_less(left, right), falls = value_is_less(right, left);
        bool right_wins = rises || falls ? rises == operands.wants_maximum
                                         : index_is_less(right + value_size, left + value_size);
        const char *winner = right_wins ? right : left;
        memmove(operands.result + at, winner, value_size);
        memmove(operands.result + at + value_size, winner + value_size, index_size);
    }
}

int locate_extremes(const struct reduction *reduction, void *result, const void *left,
                    const void *right, int64_t bytes) {
    struct operands operands = {result, left, right, bytes, reduction->op->code == OP_MAXLOC};
    const struct member *members = reduction->type->basic->members;
    const struct datatype *value = members[0].type, *index = members[1].type;
    /* The common pairs get loops of their own, with the comparisons inlined. */
    switch (index->format == FORMAT_INT32 ? value->format : FORMAT_NONE) {
    case FORMAT_INT32: locate(operands, FORMAT_INT32, 4, FORMAT_INT32, 4); break;
    case FORMAT_INT64: locate(operands, FORMAT_INT64, 8, FORMAT_INT32, 4); break;
    case FORMAT_FLOAT: locate(operands, FORMAT_FLOAT, 4, FORMAT_INT32, 4); break;
    case FORMAT_DOUBLE: locate(operands, FORMAT_DOUBLE, 8, FORMAT_INT32, 4); break;
    default: locate(operands, value->format, value->size, index->format, index->size);
    }
    return MPI_SUCCESS;
}
