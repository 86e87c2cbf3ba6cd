#include "data/signature.h"

#include "base/error.h"
#include "data/numbers.h"

#include <inttypes.h>

int64_t signature_count(const struct datatype *type, int64_t bytes) {
    if (type->size == 0) return bytes == 0 ? 0 : MPI_UNDEFINED;
    return bytes % type->size == 0 ? bytes / type->size : MPI_UNDEFINED;
}

enum measure { IN_BYTES, IN_BASIC_ELEMENTS };

static int64_t measure_of(const struct datatype *type, enum measure measure) {
    return measure == IN_BYTES ? type->size : type->basic_elements;
}

/* Gives the length of a prefix of the repeated signature in the other measure, or -1 if there is no
 * prefix of that length. */
static int128 convert_length(const struct datatype *type, int64_t length, enum measure from) {
    enum measure to = from == IN_BYTES ? IN_BASIC_ELEMENTS : IN_BYTES;
    if (type->size == 0) return length == 0 ? 0 : -1;
    for (int128 converted = 0;;) {
        converted += (int128)(length / measure_of(type, from)) * measure_of(type, to);
        length %= measure_of(type, from);
        if (length == 0) return converted;
        if (type->member_count == 0) return -1;
        const struct member *member = type->members;
        for (; member->count * measure_of(member->type, from) <= length; member++) {
            length -= member->count * measure_of(member->type, from);
            converted += (int128)member->count * measure_of(member->type, to);
        }
        type = member->type;
    }
}

int64_t signature_basic_count(const struct datatype *type, int64_t bytes) {
    int128 count = bytes < 0 ? -1 : convert_length(type, bytes, IN_BYTES);
    return count < 0 ? MPI_UNDEFINED : (int64_t)count;
}

int signature_basic_bytes(const struct datatype *type, int64_t count, int64_t *bytes) {
    int128 converted = convert_length(type, count, IN_BASIC_ELEMENTS);
    if (converted < 0 || converted > INT64_MAX)
        return error_new(MPI_ERR_COUNT, "count is %" PRId64 ", but %s", count,
                         converted < 0 ? "datatype is empty" : "that is more than 2^63 bytes");
    *bytes = (int64_t)converted;
    return MPI_SUCCESS;
}

int signature_walk(const struct datatype *type, int64_t count, signature_visitor *visit,
                   void *context) {
    if (count == 0 || type->size == 0) return MPI_SUCCESS;
    if (type->basic && type->basic->format != FORMAT_PAIR)
        return visit(context, type->basic, count * type->basic_elements);
    for (; type->member_count == 1; type = type->members->type) count *= type->members->count;
    int error = MPI_SUCCESS;
    for (int64_t element = 0; !error && element < count; element++)
        for (int64_t i = 0; !error && i < type->member_count; i++)
            error = signature_walk(type->members[i].type, type->members[i].count, visit, context);
    return error;
}
