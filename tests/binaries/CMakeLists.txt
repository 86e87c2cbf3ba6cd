# The reference for each ABI is its own header, from Debian's libmpich-dev and libopenmpi-dev.
if(NOT TARGET mpi_mpich)
  return()
endif()

add_library(mpich_check STATIC ../support/check.c)
target_include_directories(mpich_check PUBLIC ..)
target_include_directories(mpich_check SYSTEM PUBLIC /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}/mpich)
target_link_libraries(mpich_check PUBLIC mpi_mpich)
# GCC takes MPICH's MPI_STATUSES_IGNORE for an array that is too short.
target_compile_options(mpich_check PUBLIC -Wno-unused-parameter
                                          $<$<C_COMPILER_ID:GNU>:-Wno-stringop-overflow>
                                          $<$<C_COMPILER_ID:GNU>:-Wno-stringop-overread>)

foreach(source values.c callbacks.c)
  test_program(target mpich_check ${source})
  mpi_test(${source} RANKS 1 3)
endforeach()
foreach(source ../dynamic/spawn.c ../dynamic/ports.c)
  test_program(target mpich_check ${source} ../dynamic/exercise.c)
  mpi_test(${source} RANKS 3 ENV TUTTI_INTERFACE=lo TUTTI_NAMES=${CMAKE_CURRENT_BINARY_DIR}/names)
endforeach()
script_test(mpich.py)
script_test(open_mpi.py)
script_test(sentinels.py)

# A failed check counts as a death, so the exit code does not tell.
test_program(target mpich_check recovery.c)
register_test(binaries/recovery "" ${PREFIX}/bin/mpiexec --with-ft -n 3 $<TARGET_FILE:${target}>)
set_tests_properties(binaries/recovery PROPERTIES PASS_REGULAR_EXPRESSION "recovered\nrecovered\n")
