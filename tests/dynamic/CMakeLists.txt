add_library(dynamic_exercise STATIC exercise.c)
target_link_libraries(dynamic_exercise PUBLIC check pthread)
link_libraries(dynamic_exercise)

set(near TUTTI_INTERFACE=lo)
mpi_test(spawn.c ENV ${near})
mpi_test(spawn.c RANKS 3 ENV ${near})
mpi_test(spawn.c RANKS 2 AS far ARGS far ENV ${near})
# Blocks in malloc's per-thread cache would count as in use.
mpi_test(rounds.c ARGS 100 ENV ${near} GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
mpi_test(rounds.c RANKS 2 AS threads ARGS 5 threads ENV ${near})
mpi_test(rounds.c RANKS 1 AS far ARGS 6 far ENV ${near})
mpi_test(ports.c RANKS 3 ENV ${near} TUTTI_NAMES=${CMAKE_CURRENT_BINARY_DIR}/names)
script_test(jobs.py actor.c)
