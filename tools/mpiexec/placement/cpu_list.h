/* Lists of cores, as in rank files and --cpu-set: "1-2,5" counts across the host, and "0:1-2;1:*"
 * within packages. The numbers are logical: they count from 0 among the CPUs that may be used. */
#pragma once

#include "mpiexec/placement/parts.h"

bool cpu_list_is_valid(const char *text);

/* Finds the cores, or the hardware threads if that is the `level`, in the order in which they are
 * listed. Returns NULL, or what the machine lacks. The caller frees that, and `found->sets`. */
char *cpu_list_find(const char *text, enum level level, struct parts *found);

/* The same for the kernel's numbers, where "0+2,1" is one set of two CPUs and one of one. */
bool cpu_list_of_kernel_is_valid(const char *text);
char *cpu_list_find_of_kernel(const char *text, struct parts *found);
