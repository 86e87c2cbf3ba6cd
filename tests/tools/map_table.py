"""Command lines, and where they put each rank on a machine of 2 packages, each with 4 NUMA nodes of
16 cores.

A rank is bound to cores ("0-3"), or to hardware threads ("t0-2", where core 1 has t2 and t3), or is
unbound and starts on a core ("~16"), or is left alone ("~"). "a:" names the host from there on. The
last column names the launchers that print the same map: Hydra, and Open MPI 4.1, which
prints only some maps without launching."""

ANY_MACHINE = """
-n 4 --bind-to core                             | 0 1 2 3                   | hydra
-n 4 --bind-to core:4                           | 0-3 4-7 8-11 12-15        | hydra
-n 4 --bind-to numa                             | 0-15 16-31 32-47 48-63    | hydra
-n 3 --bind-to numa:2                           | 0-31 32-63 64-95          | hydra
-n 3 --bind-to l3cache                          | 0-15 16-31 32-47          | hydra
-n 2 --bind-to socket                           | 0-63 64-127               | hydra
-n 4 --bind-to package                          | 0-63 0-63 64-127 64-127   |
-n 2 --bind-to none                             | ~ ~                       |
-n 3 --map-by core --bind-to core               | 0 1 2                     | hydra
-n 3 --map-by core                              | 0 1 2                     |
-n 4 --map-by socket                            | 0-63 64-127 0-63 64-127   |
-n 4 --map-by socket --bind-to core             | 0 64 1 65                 | hydra open-mpi
-n 4 --map-by socket --bind-to socket           | 0-63 64-127 0-63 64-127   | hydra
-n 4 --map-by socket --bind-to numa             | 0-15 64-79 16-31 80-95    | hydra open-mpi
-n 4 --map-by socket --bind-to none             | ~0 ~64 ~1 ~65             |
-n 9 --map-by numa --bind-to core               | 0 16 32 48 64 80 96 112 1 | hydra open-mpi
-n 3 --map-by numa                              | 0-15 16-31 32-47          |
-n 3 --map-by l3cache --bind-to core            | 0 16 32                   | hydra open-mpi
-n 3 --map-by numa --bind-to core:2             | 0-1 16-17 32-33           | hydra
-n 3 --map-by core:4 --bind-to core             | 0 4 8                     | hydra
-n 3 --map-by core --bind-to socket             | 0-63 0-63 0-63            | hydra
-n 5 --map-by numa --bind-to socket             | 0-63 0-63 0-63 0-63 64-127| hydra
-n 3 --map-by slot:PE=2 --bind-to core          | 0-1 2-3 4-5               | open-mpi
-n 3 --map-by node:PE=16                        | 0-15 16-31 32-47          | open-mpi
-n 4 --map-by socket:PE=4                       | 0-3 64-67 4-7 68-71       | open-mpi
-n 3 --map-by numa:pe=8                         | 0-7 16-23 32-39           | open-mpi
-n 3 --map-by core:PE=2                         | 0-1 2-3 4-5               |
-n 4 --map-by slot:PE=24                        | 0-23 24-47 64-87 88-111   |
-n 3 --map-by slot:PE=40                        | 0-39 40-79 80-119         |
--map-by slot:PE=32                             | 0-31 32-63 64-95 96-127   |
-n 3 --map-by slot:PE=8 --bind-to numa          | 0-15 0-15 16-31           |
-n 3 --map-by slot:PE=64,OVERSUBSCRIBE          | 0-63 64-127 0-63          |
-n 3 --cpus-per-proc 3                          | 0-2 3-5 6-8               |
--map-by ppr:1:socket                           | 0-63 64-127               |
--map-by ppr:2:socket --bind-to core            | 0 1 64 65                 | open-mpi
--map-by ppr:2:socket:PE=4                      | 0-3 4-7 64-67 68-71       | open-mpi
-n 3 --map-by ppr:2:numa:PE=8                   | 0-7 8-15 16-23            | open-mpi
--map-by ppr:2:node:PE=4                        | 0-3 4-7                   | open-mpi
-npersocket 2                                   | 0-63 0-63 64-127 64-127   |
-npersocket 2 --bind-to-core                    | 0 1 64 65                 |
-n 4 --map-by socket --rank-by core --bind-to core| 0 1 64 65                 | open-mpi
-n 4 --map-by socket --rank-by fill --bind-to core| 0 1 64 65                 |
--map-by ppr:2:socket --rank-by socket --bind-to core| 0 64 1 65                 | open-mpi
-n 2 --cpu-set 2,3,20-21                        | 2-3,20-21 2-3,20-21       |
-n 3 --cpu-set 2,3,20-21 --bind-to core         | 2 3 20                    |
--cpu-set 8-15 --map-by slot:PE=4               | 8-11 12-15                |
-n 3 --cpu-list 5,70,2 --bind-to cpu-list:ordered| 5 70 2                    |
-n 3 --map-by pe-list=2,3,70:ordered            | 2 3 70                    |
-n 2 --bind-to core:overload-allowed --cpu-set 9| 9 9                       |
-n 2 --bind-to core:200:if-supported            | ~ ~                       |
-n 2 --mca hwloc_base_binding_policy socket     | 0-63 64-127               |
-H a:2,b:2 --map-by socket --bind-to core       | a:0 64 b:0 64             | open-mpi
-H a:2,b:2 --map-by node --bind-to core         | a:0 b:0 a:1 b:1           |
-H a:2,b:2 --map-by node --rank-by slot --bind-to core| a:0 1 b:0 1               |
-H a:3,b:3 -n 5 --map-by slot --rank-by node --bind-to core| a:0 b:0 a:1 b:1 a:2       | open-mpi
-H a:4,b:4 -n 6 --map-by socket:span --bind-to core| a:0 64 b:0 64 a:1 65      |
-H a:4,b:4 --map-by ppr:2:socket --bind-to core | a:0 1 64 65 b:0 1 64 65   | open-mpi
-H a:4,b:4 --map-by ppr:2:socket --rank-by socket:span --bind-to core \
                                                | a:0 64 b:0 64 a:1 65 b:1 65 | open-mpi
-H localhost:128,b:128 -n 3 --map-by slot:PE=64 | 0-63 64-127 b:0-63        |
-n 1                                            | ~                         |
-n 2                                            | ~0 ~1                     |
-n 4                                            | ~0 ~16 ~32 ~48            |
-n 10                                           | ~0 ~1 ~16 ~17 ~32 ~48 ~64 ~80 ~96 ~112|
-n 4 -x OMP_NUM_THREADS=32                      | 0-31 32-63 64-95 96-127   |
-n 8 -genv OMP_PLACES cores                     | 0-15 16-31 32-47 48-63 64-79 80-95 96-111 112-127|
-n 3 -env OMP_PROC_BIND close                   | 0-41 42-84 85-127         |
-n 2 -x OMP_PROC_BIND=false                     | ~0 ~1                     |
-n 2 -x OMP_NUM_THREADS=4 --bind-to none        | ~ ~                       |
-n 2 -x OMP_NUM_THREADS=4 --cpu-set 0-7         | 0-3 4-7                   |
"""

WITH_THREADS = """
-n 4 --bind-to hwthread                         | t0 t1 t2 t3               | hydra
-n 3 --bind-to hwthread:3                       | t0-2 t3-5 t6-8            | hydra
-n 3 --map-by core --bind-to hwthread           | t0 t2 t4                  | hydra open-mpi
-n 3 --map-by hwthread                          | t0 t1 t2                  |
-n 3 --map-by hwthread --bind-to core           | 0 0 1                     | hydra
-n 4 --map-by socket --bind-to hwthread         | t0 t128 t1 t129           | hydra open-mpi
-n 2 --map-by slot:PE=3 --use-hwthread-cpus     | t0-2 t3-5                 | open-mpi
-n 2 --map-by slot:PE=3:HWTCPUS                 | t0-2 t3-5                 |
--map-by slot:PE=128 --use-hwthread-cpus        | 0-63 64-127               |
-n 3 --bind-to rr                               | t0 t2 t4                  | hydra
-n 2 --bind-to user:0+128,65                    | 0 t130                    | hydra
-n 3 --cpu-set 0-1 -x OMP_PLACES=threads        | t0 t1 1                   |
"""

CPUSET = [*range(8, 40), *range(64, 72)]
IN_CPUSET = """
-n 3 --bind-to core                             | 8 9 10                    |
-n 4 --bind-to numa                             | 8-15 16-31 32-39 64-71    |
-n 4 --map-by socket --bind-to core             | 8 64 9 65                 | open-mpi
--map-by ppr:1:socket                           | 8-39 64-71                |
--map-by ppr:1:numa:PE=8                        | 8-15 16-23 32-39 64-71    |
--map-by numa:PE=8                              | 8-15 16-23 32-39 64-71 24-31|
-n 4 --map-by socket:PE=8                       | 8-15 64-71 16-23 24-31    |
-n 2 --cpu-set 0,32 --bind-to core              | 8 64                      |
-n 4                                            | ~8 ~16 ~32 ~64            |
-n 5 -x OMP_NUM_THREADS=8                       | 8-15 16-23 24-31 32-39 64-71|
"""


def rows(table):
    for line in table.strip().splitlines():
        yield tuple(column.split() for column in line.split("|"))
