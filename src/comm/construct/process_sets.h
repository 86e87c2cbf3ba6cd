/* The sets of processes that a session can name. */
#pragma once

#include "core/group.h"

enum process_set { PROCESS_SET_WORLD, PROCESS_SET_SELF, PROCESS_SET_COUNT };

const char *process_set_name(enum process_set set);

/* Disregards case. PROCESS_SET_COUNT if the name is none of the sets. */
enum process_set process_set_named(const char *name);

bool process_set_has(enum process_set set, process_t process);
int process_set_group(enum process_set set, handle_t session, struct group **group);
