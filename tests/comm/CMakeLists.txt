mpi_test(construct.c members.c RANKS 1 2 3 5 8)
mpi_test(construct.c RANKS 5 AS rendezvous ENV TUTTI_UNEXPECTED_LIMIT=0)
mpi_test(construct.c RANKS 8 AS tree ENV TUTTI_SPLIT_TREE_RANKS=1)
mpi_test(splitting.c RANKS 7)
mpi_test(splitting.c RANKS 21 AS tree ENV TUTTI_SPLIT_TREE_RANKS=1)
mpi_test(topology.c members.c RANKS 1 2 3 5 8)
mpi_test(waiting.c RANKS 2 5 ENV TUTTI_INTERFACE=lo)
mpi_test(pending.c RANKS 1 3)
mpi_test(balance.c)
mpi_test(million.c RANKS 2)

# The arguments are the numbers of hosts, and of cores in a package and in an L3 cache.
set(machine "HWLOC_SYNTHETIC=package:2 numa:1 l3:2 core:2 pu:2")
mpi_test(hardware.c members.c RANKS 3 AS real)
mpi_test(hardware.c RANKS 1 3 8 AS synthetic ENV ${machine} ARGS 1 4 2)
mpi_test(hardware.c RANKS 7 AS hosts ENV ${machine} TUTTI_PRETEND_HOSTS=0,1 ARGS 2 4 2)
mpi_test(hardware.c RANKS 7 AS tree ARGS 2 4 2
         ENV ${machine} TUTTI_PRETEND_HOSTS=0,1 TUTTI_SPLIT_TREE_RANKS=1)

network_test(construct.c ON interleaved)
network_test(splitting.c ON interleaved AS tree ENV TUTTI_SPLIT_TREE_RANKS=1)
network_test(topology.c ON 3+1)
network_test(waiting.c ON 2+2)
