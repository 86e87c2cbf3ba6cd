/* What the files of a program and its libraries say of their variables and lines, read by libdw.
 * Addresses are those within a file. Without libdw nothing is found. Any thread may ask. */
#pragma once

#include "data/datatype.h"

/* Loads libdw, which takes the loader's lock. */
void debug_info_open(void);

struct source_line {
    const char *file;
    int line; /* 0 if it is not known */
};

struct source_line debug_info_line(const char *file, uint64_t address);

/* A piece of memory that the program may not run out of. All zero if none is known. */
struct variable {
    uintptr_t start;
    int64_t bytes;
    const char *name; /* NULL for a heap block */
    struct element_type {
        enum format format; /* FORMAT_NONE unless it is known to hold only numbers of one type */
        const char *name;
    } elements;
};

/* The static variable, or Fortran common block, that holds the address. */
struct variable debug_info_static(const char *file, uint64_t address);

/* A function's registers, where it makes a call. */
struct stack_frame {
    uintptr_t stack_pointer, frame_pointer, end;
};

#ifdef __aarch64__
enum { DWARF_FRAME_POINTER = 29, DWARF_STACK_POINTER = 31 };
#else
enum { DWARF_FRAME_POINTER = 6, DWARF_STACK_POINTER = 7 };
#endif

/* The local variable that holds `address`, which is in the process's own terms. */
struct variable debug_info_local(const char *file, uint64_t instruction, struct stack_frame frame,
                                 uintptr_t address);
