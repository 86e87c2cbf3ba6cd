# The libraries of the foreign ABIs. Each is the whole of Tutti, under a layer that translates.
file(GLOB SHARED_SOURCES CONFIGURE_DEPENDS *.c)

# With no libmpi.so beside such a library, a build system cannot pair it with the wrong mpi.h.
function(foreign_library abi version folder)
  set(generated ${CMAKE_BINARY_DIR}/entries/${abi})
  file(GLOB translations ${generated}/*.c)
  file(GLOB own_sources CONFIGURE_DEPENDS ../${abi}/*.c)
  add_library(mpi_${abi} SHARED ${translations} ${SHARED_SOURCES} ${own_sources})
  target_include_directories(mpi_${abi} PRIVATE ../${abi} .. ${CMAKE_BINARY_DIR}/entries)
  target_compile_options(mpi_${abi} PRIVATE -Wno-unused-parameter)
  target_link_libraries(mpi_${abi} PRIVATE tutti_entries
                        -Wl,--whole-archive tutti_core -Wl,--no-whole-archive ${CMAKE_DL_LIBS})
  # Each exported name replaces a weak one of another type.
  target_link_options(mpi_${abi} PRIVATE -Wl,--no-undefined -Wl,--as-needed
                      -Wl,--version-script=${generated}/exports.map
                      $<$<C_COMPILER_ID:GNU>:-Wno-lto-type-mismatch>)
  set_target_properties(mpi_${abi} PROPERTIES OUTPUT_NAME mpi SUFFIX .so.${version}
    C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PREFIX}/${folder}
    LINK_DEPENDS ${generated}/exports.map)
  if(TUTTI_VARIANT STREQUAL release)
    set_target_properties(mpi_${abi} PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
    target_link_options(mpi_${abi} PRIVATE -g1) # line numbers only, which shortens the link
  else()
    # The generated code only passes arguments on, and would take most of a minute to instrument.
    set_source_files_properties(${translations} PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=all")
  endif()
endfunction()

foreign_library(mpich 12 lib)

# It keeps out of the loader's path, where it would take over the system's own Open MPI.
foreign_library(open_mpi 40 lib/open_mpi)

# The same library stands in for Open MPI's three Fortran ones, and needs no Fortran compiler.
set(GLUE ${CMAKE_BINARY_DIR}/entries/open_mpi/fortran/glue.c)
set_source_files_properties(${GLUE} PROPERTIES COMPILE_OPTIONS "-Og;-g1;-fno-sanitize=all")
add_library(open_mpi_fortran OBJECT ${GLUE} ../open_mpi/fortran/modules.c
  ../open_mpi/fortran/sentinels.c ../fortran/attributes.c ../fortran/callbacks.c
  ../fortran/handles.c ../fortran/representations.c ../fortran/text.c)
target_include_directories(open_mpi_fortran PRIVATE ../open_mpi ../fortran .. ../../src
                           ${PREFIX}/include ${CMAKE_BINARY_DIR}/entries)
target_compile_options(open_mpi_fortran PRIVATE -fPIC -fvisibility=hidden -Wno-unused-parameter)
target_link_libraries(mpi_open_mpi PRIVATE open_mpi_fortran)
foreach(name comm_dup_fn comm_null_copy_fn comm_null_delete_fn type_dup_fn type_null_copy_fn
        type_null_delete_fn win_dup_fn win_null_copy_fn win_null_delete_fn conversion_fn_null)
  target_link_options(mpi_open_mpi PRIVATE
                      -Wl,--defsym=__mpi_f08_callbacks_MOD_mpi_${name}=mpi_${name}_)
endforeach()
