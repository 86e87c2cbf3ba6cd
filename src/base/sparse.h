/* Tables with an entry for each rank of a job or communicator, of which a process uses few. */
#pragma once

#include <stddef.h>

/* Zeros, in which a page costs nothing until it is written. NULL if memory is short. */
void *sparse_allocate(size_t bytes);
void sparse_free(void *table, size_t bytes);
