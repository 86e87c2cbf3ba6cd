add_library(io_scratch STATIC scratch.c)
target_link_libraries(io_scratch PUBLIC check)
link_libraries(io_scratch pthread)

mpi_test(interleaved.c RANKS 2 3)
mpi_test(interleaved.c RANKS 2 DENIED)
mpi_test(views.c RANKS 1 2 4)
mpi_test(views.c RANKS 5 AS hosts ENV TEST_SEED=2 TUTTI_PRETEND_HOSTS=0,1,0)
mpi_test(pointers.c RANKS 1 3)
mpi_test(pointers.c RANKS 3 AS hosts ENV TUTTI_PRETEND_HOSTS=0,1)
mpi_test(stripes.c RANKS 3)
script_test(crash.py crasher.c)
mpi_test(faults.c RANKS 1 3)
mpi_test(objects.c RANKS 1 3)
mpi_test(threads.c RANKS 2)
mpi_test(threads.c RANKS 2 AS hosts ENV TUTTI_PRETEND_HOSTS=0,1 TUTTI_PROGRESS_THREAD=on)

network_test(views.c ON 2+2 ENV TEST_SEED=3 ARGS 10)
network_test(pointers.c ON interleaved)

mpi_test(waiting.c RANKS 3)
mpi_test(waiting.c RANKS 3 AS hosts ENV TUTTI_PRETEND_HOSTS=0,1)
network_test(waiting.c ON 1+1+1)

foreach(system beegfs lustre)
  mpi_test(imitation.c clients.c RANKS 3 AS ${system}
           ENV TEST_IMITATE=${system} TUTTI_PRETEND_HOSTS=0,1,2)
endforeach()
test_program(holder check dead_holder.c imitation.c)
register_test(io/dead_holder "TEST_IMITATE=lustre;TUTTI_PRETEND_HOSTS=0,1"
              ${PREFIX}/bin/mpiexec --with-ft -n 2 $<TARGET_FILE:${holder}>)

# An emulated machine is too slow for sanitizers.
if(TUTTI_VARIANT STREQUAL release)
  test_program(clients check clients.c)
  test_program(names check names.c)
  register_test(io/nfs "" ${CMAKE_CURRENT_SOURCE_DIR}/on-nfs ${PREFIX}/bin/mpiexec
                ${CMAKE_CURRENT_BINARY_DIR})
  set_tests_properties(io/nfs PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1800 COST 1000)
endif()
