/* PMI_process_mapping: triples of a first host, a number of hosts and the ranks on each, which
 * repeat until all ranks have a host. */
#pragma once

#include "base/basics.h"

/* `host_of` is as in a job_layout. Returns whether the text fits. */
bool process_mapping_write(const int32_t *host_of, int size, char *text, size_t capacity);
