/* The checker behind `mpiexec --check`: see docs/checking.md.
 *
 * In a checked job, the entry points' test that MPI runs fails over to variants that spec/check.txt
 * describes. Each calls checked_f in place of f, which makes its checks around the real call. So
 * other jobs pay nothing, and the checker lies below every binding and ABI. */
#pragma once

#include "base/settings.h"
#include "check/leaks.h"
#include "core/request.h"

/* Does nothing unless TUTTI_CHECK is on. */
int check_open(void);

#define STAND_IN(function) __typeof__(function) checked_##function

STAND_IN(request_abandon);

void check_partitions(const struct buffer *first, int partitions, int rank);
void check_local_buffer(const struct buffer *buffer, bool is_written);
