# Optimised in every variant, since the serial references take most of the time.
add_library(coll_trial STATIC arena.c shape.c trial_call.c trial_data.c trial_plan.c)
target_compile_options(coll_trial PRIVATE -O2)
target_link_libraries(coll_trial PUBLIC check)
link_libraries(coll_trial)

mpi_test(reference.c RANKS 1 2 3 5 8 ARGS 9 kinds)
mpi_test(reference.c RANKS 2 5 ARGS 6 kinds ENV TEST_SEED=2 DENIED)
mpi_test(reference.c RANKS 33 ARGS 3 sizes)

# Runs the collectives that an algorithm serves on 1 to 9, 16 and 33 ranks, with each radix given.
function(algorithm_test algorithm)
  cmake_parse_arguments(PARSE_ARGV 1 FORCED "" "" RADIX)
  set(arguments RANKS 33 ARGS 5 sizes ${FORCED_UNPARSED_ARGUMENTS})
  if(NOT FORCED_RADIX)
    mpi_test(reference.c ${arguments} AS ${algorithm} ENV "TUTTI_COLLECTIVES=all: ${algorithm}")
  endif()
  foreach(radix ${FORCED_RADIX})
    mpi_test(reference.c ${arguments} AS ${algorithm}_${radix}
             ENV TEST_SEED=${radix} "TUTTI_COLLECTIVES=all: ${algorithm} radix=${radix}")
  endforeach()
endfunction()

set(allgathers allgather allgatherv)
set(alltoalls alltoall alltoallv alltoallw)
set(reduce_scatters reduce_scatter reduce_scatter_block)
algorithm_test(team barrier bcast gather gatherv scatter scatterv ${allgathers} ${alltoalls} reduce
               allreduce ${reduce_scatters} scan exscan)
algorithm_test(knomial barrier bcast gather scatter reduce allreduce RADIX 2 5)
algorithm_test(recursive barrier ${allgathers} allreduce RADIX 2 5)
algorithm_test(halving reduce allreduce ${reduce_scatters} RADIX 2 4)
algorithm_test(dissemination barrier scan exscan RADIX 2 3)
algorithm_test(bruck ${allgathers} alltoall RADIX 2 3)
algorithm_test(scatter_bruck bcast RADIX 2 3)
algorithm_test(scatter_ring bcast RADIX 2 3)
algorithm_test(ring ${allgathers})
algorithm_test(pairwise ${alltoalls} RADIX 3)
algorithm_test(direct gather gatherv scatter scatterv ${allgathers} ${alltoalls} ${reduce_scatters})

# Hierarchies: ranks in blocks, uneven and interleaved, and then under rules that use every level.
foreach(hosts 0,0,1,1 0,0,0,1 0,1,2)
  mpi_test(reference.c RANKS 8 ARGS 6 kinds AS hosts_${hosts} ENV TUTTI_PRETEND_HOSTS=${hosts})
endforeach()

function(hierarchy_test label ranks hosts rule)
  mpi_test(reference.c RANKS ${ranks} AS ${label} ARGS 8 kinds ${ARGN}
           ENV "HWLOC_SYNTHETIC=package:2 l3:2 core:2 pu:1" TUTTI_PRETEND_HOSTS=${hosts}
               "TUTTI_COLLECTIVES=all: ${rule}")
endfunction()

hierarchy_test(sockets 8 0 "team levels=l3,package" barrier bcast reduce allreduce)
hierarchy_test(groups 7 0 "team group=2" barrier bcast reduce allreduce)
hierarchy_test(sockets_and_hosts 11 0,1 "knomial levels=l3,numa,package,host" barrier bcast gather
               scatter reduce allreduce)
hierarchy_test(halving_leaders 7 0,0,0,0,1,1,1 "halving leaders=3" reduce allreduce
               ${reduce_scatters})
hierarchy_test(ring_leaders 8 0,1,2 "ring leaders=2" allgather)
hierarchy_test(direct_leaders 7 0,0,1 "direct leaders=4" gather scatter allgather alltoall
               ${reduce_scatters})

# One team of all ranks, with groups of two or three on three further levels.
set(DOMAINS "HWLOC_SYNTHETIC=package:2 numa:2 l3:2 core:3 pu:1" "TUTTI_COLLECTIVES=all: team")
mpi_test(reference.c RANKS 21 AS levels ARGS 12 sizes bcast reduce allreduce ENV ${DOMAINS})
mpi_test(lending.c RANKS 21 AS levels ARGS vectors ENV ${DOMAINS})

mpi_test(outstanding.c RANKS 1 2 3 8)
mpi_test(outstanding.c RANKS 3 ENV TEST_SEED=2 DENIED)
mpi_test(outstanding.c RANKS 5 AS hosts ENV TEST_SEED=3 TUTTI_PRETEND_HOSTS=0,1)
mpi_test(many_communicators.c RANKS 2 4)
mpi_test(freed.c RANKS 1 2 5)
mpi_test(located.c RANKS 2 5)
mpi_test(huge.c RANKS 2)
mpi_test(lending.c RANKS 2 3 ENV "TUTTI_COLLECTIVES=all: team")
mpi_test(bad_input.c RANKS 1 3)
mpi_test(mismatch.c RANKS 2 3)
script_test(reproducible.py same_bits.c)

script_test(offload.py offloaded.c reference.c outstanding.c freed.c)
set_property(TEST coll/offload APPEND PROPERTY ENVIRONMENT TEST_UCC=$<$<BOOL:${UCC_INCLUDE}>:${UCC_INCLUDE}/../lib>)
set_property(TEST coll/offload PROPERTY TIMEOUT 900)

network_test(reference.c ON 1+1 1+1+1 4+4 ${MIXED} ARGS 4 kinds)
network_test(reference.c ON 2+2 ARGS 3 kinds AS strict ENV ${STRICT})
network_test(reference.c ON 2+2 ARGS 3 kinds AS double ENV ${DOUBLED})
foreach(program outstanding.c many_communicators.c freed.c located.c bad_input.c)
  network_test(${program} ON ${MIXED})
endforeach()
network_test(huge.c ON 1+1)

if(NOT TUTTI_VARIANT STREQUAL sanitize) # whose ranks each take 100 MiB
  mpi_test(large_team.c RANKS 260)
endif()
