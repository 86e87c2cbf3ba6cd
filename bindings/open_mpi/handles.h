/* A predefined handle is the address of an exported object, or of the program's copy of it. It is
 * looked up and never followed, since an argument that a call ignores may hold anything. Any other
 * handle is the standard ABI's, rotated so that a bit which is always clear marks it as odd. */
#pragma once

#include "base/handle.h"

struct predefined_object {
    void *address, *handle;
};

/* Generated. It ends with an empty entry. */
extern const struct predefined_object predefined_objects[];

enum { OBJECT_HASH_BITS = 10, OBJECT_SLOTS = 1 << OBJECT_HASH_BITS };

#pragma GCC visibility push(hidden)
extern struct predefined_object objects_by_address[OBJECT_SLOTS];
extern void *objects_by_handle[HANDLE_PREDEFINED_LIMIT];
#pragma GCC visibility pop

/* The object's slot, or the empty one in which it would go. */
static inline struct predefined_object *object_slot(const void *address) {
    size_t index = (uintptr_t)address * GOLDEN_RATIO >> (64 - OBJECT_HASH_BITS);
    while (unlikely(objects_by_address[index].address != address) &&
           objects_by_address[index].address)
        index = (index + 1) % OBJECT_SLOTS;
    return &objects_by_address[index];
}

/* Any other address gives NULL, which is no valid handle. */
static inline void *handle_from_object(foreign_handle handle) {
    uint64_t bits = (uintptr_t)handle;
    return bits & 1 ? (void *)((bits ^ 1) << 31 | bits >> 33) : object_slot(handle)->handle;
}

static inline foreign_handle handle_to_foreign(const void *handle) {
    uint64_t bits = (uintptr_t)handle;
    if (bits < HANDLE_PREDEFINED_LIMIT && objects_by_handle[bits]) return objects_by_handle[bits];
    return (void *)(bits >> 31 | bits << 33 | 1);
}
