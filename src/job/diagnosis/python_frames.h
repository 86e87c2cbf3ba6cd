/* This thread's frames in CPython, if the process runs that. */
#pragma once

#include "base/basics.h"

#include <wchar.h>

/* Looks for an interpreter that it can read, which takes the loader's lock. Returns an address
 * within it, or NULL. */
const void *python_find(void);

struct python_frame {
    wchar_t file[256];
    int line;
    const void *next;
};

/* The first starts before the innermost frame, and the second steps outwards while it can. */
void python_frames_begin(struct python_frame *frame);
bool python_frames_step(struct python_frame *frame);
