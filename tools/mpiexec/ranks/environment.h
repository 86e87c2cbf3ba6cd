/* The environment that ranks get. */
#pragma once

#include "mpiexec/plan/plan.h"

/* This process's variables, but for those that describe its host or login and are not `exported`.
 */
struct words environment_to_travel(struct words exported);

/* This process's variables, with those of the plan and the app. The caller frees the array. */
struct words environment_of_app(const struct plan *plan, const struct app *app);

/* Adds NAME=value, in place of any entry with that name. */
void environment_set(struct words *environment, const char *entry);
void environment_set_all(struct words *environment, struct words entries);
