if(NOT TARGET mpifort_abi)
  return()
endif()

add_library(fortran_companion STATIC companion.c)
target_link_libraries(fortran_companion PRIVATE mpi_abi)
target_compile_options(fortran_companion PRIVATE -Wno-unused-parameter)

# fortran_test(file ranks [flag ...]) builds with mpifort, as users do.
function(fortran_test source ranks)
  test_name(${source} name)
  get_filename_component(stem ${source} NAME_WE)
  set(sources ${CMAKE_CURRENT_SOURCE_DIR}/expect.f90 ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${stem}.modules)
  add_custom_command(OUTPUT ${stem} DEPENDS ${sources} fortran_companion mpifort_abi
    COMMAND ${PREFIX}/bin/mpifort ${ARGN} -J ${stem}.modules ${sources}
            $<TARGET_FILE:fortran_companion> -o ${stem})
  add_custom_target(test_fortran_${stem} ALL DEPENDS ${stem})
  add_dependencies(tests test_fortran_${stem})
  register_test(${name} "" ${PREFIX}/bin/mpiexec -n ${ranks} ${CMAKE_CURRENT_BINARY_DIR}/${stem})
endfunction()

fortran_test(included.f 2 -w)
fortran_test(integer_handles.f90 3)
fortran_test(typed_handles.f90 2 -std=f2018 -fno-allow-argument-mismatch)
fortran_test(sections.f90 2 -O2)
fortran_test(files.f90 2)
fortran_test(processes.f90 2)
fortran_test(spawning.f90 2)
set_property(TEST fortran/spawning APPEND PROPERTY ENVIRONMENT TUTTI_INTERFACE=lo
             TUTTI_NAMES=${CMAKE_CURRENT_BINARY_DIR}/names)
fortran_test(profiling.f90 1)
fortran_test(recovery.f90 2)
script_test(compiling.py)
script_test(kinds.py)
script_test(loading.py)
script_test(aborting.py)
