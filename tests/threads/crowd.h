/* Running one function on several threads. */
#pragma once

#include "p2p/traffic.h"

enum { THREADS = 4 };

/* In place of test_start. */
void test_start_at(int thread_level);

/* Runs `work` on threads numbered from 0, and returns when all have. */
void crowd_run(int count, void (*work)(int thread));

/* A barrier for the running threads. */
void crowd_meet(void);

/* A duplicate of MPI_COMM_WORLD for each thread. */
void duplicate_world(MPI_Comm comms[], int count);
void free_comms(MPI_Comm comms[], int count);
