# libmpifort_abi, mpif.h, the modules and mpifort.

# The linter reads these even in a build without Fortran.
file(GLOB SUPPORT CONFIGURE_DEPENDS *.c)
add_library(fortran_support OBJECT EXCLUDE_FROM_ALL ${SUPPORT})
target_include_directories(fortran_support PUBLIC . standard .. ../../src ${PREFIX}/include)
target_compile_options(fortran_support PUBLIC -fPIC -fvisibility=hidden -fno-plt)

add_library(fortran_nonshared OBJECT EXCLUDE_FROM_ALL nonshared/announce.c)
target_link_libraries(fortran_nonshared PRIVATE fortran_support)
target_compile_options(fortran_nonshared PRIVATE -g0 -fno-sanitize=all)

set(TUTTI_FORTRAN "" CACHE STRING "ON, OFF, or empty: if gfortran is present, in release and sanitize")
if(NOT TUTTI_FORTRAN AND NOT (TUTTI_FORTRAN STREQUAL "" AND TUTTI_VARIANT MATCHES "release|sanitize"))
  return()
endif()
find_program(GFORTRAN gfortran)
if(NOT GFORTRAN)
  if(TUTTI_FORTRAN)
    message(FATAL_ERROR "The Fortran bindings need gfortran")
  endif()
  return()
endif()

execute_process(COMMAND ${GFORTRAN} -dumpversion OUTPUT_VARIABLE version COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "^[0-9]+" version ${version})
target_compile_definitions(fortran_support PRIVATE GFORTRAN_VERSION=${version})

set(GENERATED ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(GLOB TEMPLATES CONFIGURE_DEPENDS *.in *.inc)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${TEMPLATES})
execute_process(COMMAND ${Python3_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/spec/generator/fortran.py
                        ${PREFIX}/include/mpif.h ${GENERATED}
                COMMAND_ERROR_IS_FATAL ANY)

# The modules hold little but interfaces, which spares the slow compiler. Each .mod file is whole,
# so programs need only two of them.
function(fortran_module name)
  add_custom_command(OUTPUT ${name}.o DEPENDS ${GENERATED}/${name}.f90 ${ARGN}
    COMMAND ${GFORTRAN} -O1 -fPIC -ffree-line-length-none -c ${GENERATED}/${name}.f90
    COMMENT "Building the Fortran module ${name}")
endfunction()
fortran_module(tutti_mpi_types)
foreach(name mpi mpi_f08)
  fortran_module(${name} tutti_mpi_types.o)
  add_custom_command(OUTPUT ${name}.o APPEND
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${name}.mod ${PREFIX}/include)
endforeach()

# Constants in a module are fixed when it is compiled, so mpifort picks a folder by the flags.
set(PROMOTED_MODULES)
foreach(flag default-real-8 real-4-real-8)
  set(folder ${PREFIX}/include/${flag})
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${flag} ${folder})
  set(sources ${GENERATED}/tutti_mpi_types.f90 ${GENERATED}/mpi.f90 ${GENERATED}/mpi_f08.f90)
  add_custom_command(OUTPUT ${folder}/mpi.mod ${folder}/mpi_f08.mod DEPENDS ${sources}
    WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${flag}
    COMMAND ${GFORTRAN} -f${flag} -fsyntax-only -ffree-line-length-none ${sources}
    COMMAND ${CMAKE_COMMAND} -E copy mpi.mod mpi_f08.mod ${folder}
    COMMENT "Building the Fortran modules for -f${flag}")
  list(APPEND PROMOTED_MODULES ${folder}/mpi.mod)
endforeach()

# The glue only passes arguments along, and compiles in half the time this way.
file(GLOB GLUE ${GENERATED}/*.c)
set_source_files_properties(${GLUE} PROPERTIES COMPILE_OPTIONS
  "-Og;-g1;-fno-sanitize=all;-Wno-unused-parameter")
add_library(mpifort_abi SHARED ${GLUE} tutti_mpi_types.o mpi.o mpi_f08.o ${PROMOTED_MODULES})
target_link_libraries(mpifort_abi PRIVATE fortran_support PUBLIC mpi_abi)
target_link_options(mpifort_abi PRIVATE -Wl,--no-undefined -Wl,--as-needed)
set_target_properties(mpifort_abi PROPERTIES
  SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${PREFIX}/lib BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)

# As with libc.so, the name that the linker looks for is a script, which adds an object file.
add_custom_command(OUTPUT ${PREFIX}/lib/libmpifort_abi_nonshared.o
  DEPENDS fortran_nonshared $<TARGET_OBJECTS:fortran_nonshared>
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_OBJECTS:fortran_nonshared>
          ${PREFIX}/lib/libmpifort_abi_nonshared.o)
add_custom_target(mpifort_nonshared DEPENDS ${PREFIX}/lib/libmpifort_abi_nonshared.o)
add_dependencies(mpifort_abi mpifort_nonshared)
if(IS_SYMLINK ${PREFIX}/lib/libmpifort_abi.so)
  file(REMOVE ${PREFIX}/lib/libmpifort_abi.so)
endif()
file(CONFIGURE OUTPUT ${PREFIX}/lib/libmpifort_abi.so
     CONTENT "/* GNU ld script */\nINPUT(libmpifort_abi_nonshared.o libmpifort_abi.so.1)\n")

# mpif.h has no interfaces, so gfortran would refuse two calls with buffers of different types.
compiler_wrapper(mpifort TUTTI_FC gfortran -fallow-argument-mismatch -lmpifort_abi)
configure_file(kinds/tutti-fortran-kinds ${PREFIX}/libexec/tutti-fortran-kinds COPYONLY)
configure_file(kinds/tutti-fortran-buffers.awk ${PREFIX}/libexec/tutti-fortran-buffers.awk COPYONLY)
file(CREATE_LINK mpifort ${PREFIX}/bin/mpif90 SYMBOLIC)
file(CREATE_LINK mpifort ${PREFIX}/bin/mpif77 SYMBOLIC)
