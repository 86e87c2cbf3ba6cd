# libmpi.so.12: the MPICH ABI over the standard ABI's entry points.
file(GLOB TRANSLATIONS ${CMAKE_BINARY_DIR}/entries/mpich/*.c)
add_library(mpi_mpich SHARED ${TRANSLATIONS} arrays.c callbacks.c extras.c intel.c languages.c
                             sentinels.c translate.c unsupported.c)
target_include_directories(mpi_mpich PRIVATE .. ${CMAKE_BINARY_DIR}/entries)
target_compile_options(mpi_mpich PRIVATE -Wno-unused-parameter)
target_link_libraries(mpi_mpich PRIVATE tutti_entries
                      -Wl,--whole-archive tutti_core -Wl,--no-whole-archive ${CMAKE_DL_LIBS})
# Each exported name replaces a weak one of another type.
target_link_options(mpi_mpich PRIVATE -Wl,--no-undefined -Wl,--as-needed
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    $<$<C_COMPILER_ID:GNU>:-Wno-lto-type-mismatch>)
# With no libmpi.so beside it, a build system cannot pair this library with the wrong mpi.h.
set_target_properties(mpi_mpich PROPERTIES OUTPUT_NAME mpi SUFFIX .so.12 C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PREFIX}/lib)
if(TUTTI_VARIANT STREQUAL release)
  set_target_properties(mpi_mpich PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
  target_link_options(mpi_mpich PRIVATE -g1) # line numbers only, which shortens the link
else()
  # The generated code only passes arguments on, and would take most of a minute to instrument.
  set_source_files_properties(${TRANSLATIONS} PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=all")
endif()
