#include "data/type_contents.h"

#include "base/error.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

struct type_contents *type_contents_create(int combiner, const struct argument *arguments,
                                           size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += arguments[i].length;
    struct type_contents *contents = malloc(sizeof *contents + total * sizeof *contents->values);
    if (!contents) return NULL;
    *contents = (struct type_contents){.combiner = combiner};
    int64_t *next = contents->values;
    for (enum section section = 0; section < SECTION_COUNT; section++)
        for (size_t i = 0; i < count; i++) {
            if (arguments[i].section != section) continue;
            for (int64_t k = 0; k < arguments[i].length; k++)
                *next++ = integers_at(arguments[i].values, k);
            contents->lengths[section] += arguments[i].length;
        }
    return contents;
}

struct contents_lengths datatype_contents_lengths(const struct datatype *type) {
    if (!type->contents) return (struct contents_lengths){0};
    const int64_t *lengths = type->contents->lengths;
    return (struct contents_lengths){lengths[SECTION_INTEGERS], lengths[SECTION_ADDRESSES],
                                     lengths[SECTION_LARGE_COUNTS], type->member_count};
}

int datatype_check_decodable(const struct datatype *type) {
    struct contents_lengths lengths = datatype_contents_lengths(type);
    if (lengths.large_counts == 0 && lengths.integers <= INT_MAX) return MPI_SUCCESS;
    return error_new(MPI_ERR_TYPE,
                     "datatype has large counts, so only this call's _c form can decode it");
}

static int check_room(const char *name, int64_t room, int64_t needed) {
    if (room >= needed) return MPI_SUCCESS;
    return error_new(MPI_ERR_ARG, "max_%s is %" PRId64 ", but datatype needs %" PRId64, name, room,
                     needed);
}

static int publish_members(const struct datatype *type, MPI_Datatype *handles) {
    for (int64_t i = 0; i < type->member_count; i++) {
        int error = object_publish(object_retain(type->members[i].type), HANDLE_DATATYPE);
        if (error) {
            while (i-- > 0) object_withdraw(&type->members[i].type->object);
            return error;
        }
        handles[i] = (MPI_Datatype)type->members[i].type->object.handle;
    }
    return MPI_SUCCESS;
}

int datatype_get_contents(const struct datatype *type, bool large, struct contents_lengths room,
                          struct decoded_contents decoded) {
    if (!type->contents)
        return error_new(MPI_ERR_TYPE,
                         "datatype is %s, and named predefined types have no contents",
                         datatype_label(type));
    struct contents_lengths needed = datatype_contents_lengths(type);
    int error = large ? MPI_SUCCESS : datatype_check_decodable(type);
    if (!error) error = check_room("integers", room.integers, needed.integers);
    if (!error) error = check_room("addresses", room.addresses, needed.addresses);
    if (!error) error = check_room("large_counts", room.large_counts, needed.large_counts);
    if (!error) error = check_room("datatypes", room.datatypes, needed.datatypes);
    if (!error) error = publish_members(type, decoded.datatypes);
    if (error) return error;
    const int64_t *next = type->contents->values;
    for (int64_t i = 0; i < needed.integers; i++) decoded.integers[i] = (int)*next++;
    for (int64_t i = 0; i < needed.addresses; i++) decoded.addresses[i] = *next++;
    for (int64_t i = 0; i < needed.large_counts; i++) decoded.large_counts[i] = *next++;
    return MPI_SUCCESS;
}
