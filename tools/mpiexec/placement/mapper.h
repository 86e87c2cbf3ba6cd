/* Mapping and binding ranks as --map-by and --bind-to say. */
#pragma once

#include "mpiexec/placement/policy.h"
#include "mpiexec/placement/seat.h"

/* Whether the policy asks for either. */
bool mapper_is_needed(const struct policy *policy);

/* Fills in each seat's `cpus` and `is_bound`, in the order of mapping, and `places` with the CPUs
 * that the rank is mapped to. Returns NULL, or why it cannot be done, which the caller frees. */
char *mapper_seat(const struct policy *policy, const cpu_set_t *usable, struct seat *seats,
                  cpu_set_t *places, int count);
