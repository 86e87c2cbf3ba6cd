#pragma once

/* The lesser of `capacity` and the number of CPUs that this process's cgroups let it keep busy. */
double quota_limit_cpus(double capacity);
