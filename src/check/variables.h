/* Finding the variable or heap block that holds an address. */
#pragma once

#include "check/debug_info.h"

/* Takes the loader's lock. */
void variables_open(void);

/* Quick. Blocks are known only if libtutti_heap_blocks.so is preloaded. */
struct variable variable_on_heap(uintptr_t address);

/* Slow, and takes the loader's lock. Locals are known only on this thread's own stack. */
struct variable variable_declared(uintptr_t address);

/* Whether the address is on the stack that this thread began with and now runs on. */
bool variable_is_on_stack(uintptr_t address);
