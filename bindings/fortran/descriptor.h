/* How the compiler passes a TYPE(*), DIMENSION(..) argument. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef FLANG

struct descriptor {
    char *base;
    size_t element_bytes;
    int version;
    unsigned char rank, type, attribute, extra;
    struct {
        ptrdiff_t lower, extent, step;
    } dimensions[];
};

static inline ptrdiff_t descriptor_extent(const struct descriptor *array, int i) {
    return array->dimensions[i].extent;
}

static inline ptrdiff_t descriptor_step(const struct descriptor *array, int i) {
    return array->dimensions[i].step;
}

/* flang passes even a part of each element in place. */
static inline bool descriptor_is_temporary(const struct descriptor *section) {
    (void)section;
    return false;
}

#else

#ifndef GFORTRAN_VERSION /* for the linter, in a build without Fortran */
#define GFORTRAN_VERSION 12
#endif

/* gfortran's, from version 8 on. */
struct descriptor {
    char *base;
    ptrdiff_t offset;
    size_t element_bytes;
    int version;
    unsigned char rank, type;
    short attribute;
    ptrdiff_t span; /* the bytes in one unit of stride */
    struct {
        ptrdiff_t stride, lower, upper;
    } dimensions[];
};

static inline ptrdiff_t descriptor_extent(const struct descriptor *array, int i) {
    return array->dimensions[i].upper - array->dimensions[i].lower + 1;
}

static inline ptrdiff_t descriptor_step(const struct descriptor *array, int i) {
    return array->dimensions[i].stride * array->span;
}

/* gfortran passes a copy of particles%mass, z%re or words(:)(2:3), and frees it when the call
 * returns. From version 12 on, the copy counts from 0 and the program's own arrays from 1.
 * BIND(C) is no way out: there gfortran moves the base of an allocatable `particles` for good. */
static inline bool descriptor_is_temporary(const struct descriptor *section) {
    if (GFORTRAN_VERSION < 12 || !section->base || !section->element_bytes) return false;
    ptrdiff_t stride = 1;
    for (int i = 0; i < section->rank; i++) {
        if (section->dimensions[i].lower != 0 || section->dimensions[i].upper < 0 ||
            section->dimensions[i].stride != stride)
            return false;
        stride *= section->dimensions[i].upper + 1;
    }
    return section->rank > 0 && section->span == (ptrdiff_t)section->element_bytes;
}

#endif
