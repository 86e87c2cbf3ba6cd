#pragma once

/* Refuses a process that has loaded MPI libraries of two ABIs. All calls would go to the first,
 * with the other's handles. */
int mixture_check(void);
