# libmpifort_abi, mpif.h, the modules and mpifort.

# The linter reads these even in a build without Fortran.
file(GLOB SUPPORT CONFIGURE_DEPENDS *.c)
add_library(fortran_support OBJECT EXCLUDE_FROM_ALL ${SUPPORT})
target_include_directories(fortran_support PUBLIC . standard .. ../../src ${PREFIX}/include)
target_compile_options(fortran_support PUBLIC -fPIC -fvisibility=hidden -fno-plt)

add_library(fortran_nonshared OBJECT EXCLUDE_FROM_ALL nonshared/announce.c)
target_link_libraries(fortran_nonshared PRIVATE fortran_support)
target_compile_options(fortran_nonshared PRIVATE -g0 -fno-sanitize=all)

set(TUTTI_FORTRAN "" CACHE STRING
    "ON, OFF, a compiler, or empty: if gfortran is present, in release and sanitize")
if(NOT TUTTI_FORTRAN AND NOT (TUTTI_FORTRAN STREQUAL "" AND TUTTI_VARIANT MATCHES "release|sanitize"))
  return()
endif()
set(FC_COMMAND gfortran)
if(TUTTI_FORTRAN MATCHES "gfortran|flang")
  set(FC_COMMAND ${TUTTI_FORTRAN})
elseif(NOT TUTTI_FORTRAN MATCHES "^(ON)?$")
  message(FATAL_ERROR "FORTRAN is \"${TUTTI_FORTRAN}\", but must be ON, OFF, gfortran or flang")
endif()
unset(FC CACHE)
find_program(FC ${FC_COMMAND})
if(NOT FC)
  if(TUTTI_FORTRAN)
    message(FATAL_ERROR "The Fortran bindings need ${FC_COMMAND}")
  endif()
  return()
endif()

get_filename_component(name ${FC} NAME)
if(name MATCHES flang)
  set(IS_FLANG ON CACHE INTERNAL "")
  target_compile_definitions(fortran_support PUBLIC FLANG)
  set(PROMOTIONS default-real-8)
  # Its .mod files refer to those that they use.
  set(MODULE_FILES mpi.mod mpi_f08.mod tutti_mpi_types.mod tutti_mpi_specifics.mod)
else()
  set(IS_FLANG OFF CACHE INTERNAL "")
  execute_process(COMMAND ${FC} -dumpversion OUTPUT_VARIABLE version COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "^[0-9]+" version ${version})
  target_compile_definitions(fortran_support PRIVATE GFORTRAN_VERSION=${version})
  set(PROMOTIONS default-real-8 real-4-real-8)
  set(MODULE_FILES mpi.mod mpi_f08.mod)
  set(MODULE_FLAG -ffree-line-length-none)
  # mpif.h has no interfaces, so gfortran would refuse two calls with buffers of different types.
  set(PROGRAM_FLAG -fallow-argument-mismatch)
endif()
set(FORTRAN_PROGRAM_FLAG "${PROGRAM_FLAG}" PARENT_SCOPE)

set(GENERATED ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(GLOB TEMPLATES CONFIGURE_DEPENDS *.in *.inc)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${TEMPLATES})
execute_process(COMMAND ${Python3_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/spec/generator/fortran.py
                        ${PREFIX}/include/mpif.h ${GENERATED}
                COMMAND_ERROR_IS_FATAL ANY)

# The modules hold little but interfaces, which spares the slow compiler.
function(fortran_module name)
  add_custom_command(OUTPUT ${name}.o DEPENDS ${GENERATED}/${name}.f90 ${ARGN}
    COMMAND ${FC} -O1 -fPIC ${MODULE_FLAG} -c ${GENERATED}/${name}.f90
    COMMENT "Building the Fortran module ${name}")
endfunction()
fortran_module(tutti_mpi_types)
fortran_module(mpi tutti_mpi_types.o)
fortran_module(mpi_f08 tutti_mpi_types.o)
add_custom_command(OUTPUT ${PREFIX}/include/mpi.mod DEPENDS mpi.o mpi_f08.o
  COMMAND ${CMAKE_COMMAND} -E copy ${MODULE_FILES} ${PREFIX}/include
  COMMENT "Copying the Fortran modules")

# Constants in a module are fixed when it is compiled, so mpifort picks a folder by the flags.
set(MODULES ${PREFIX}/include/mpi.mod)
foreach(flag ${PROMOTIONS})
  set(folder ${PREFIX}/include/${flag})
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${flag} ${folder})
  set(sources ${GENERATED}/tutti_mpi_types.f90 ${GENERATED}/mpi.f90 ${GENERATED}/mpi_f08.f90)
  add_custom_command(OUTPUT ${folder}/mpi.mod ${folder}/mpi_f08.mod DEPENDS ${sources}
    WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${flag}
    COMMAND ${FC} -f${flag} -fsyntax-only ${MODULE_FLAG} ${sources}
    COMMAND ${CMAKE_COMMAND} -E copy ${MODULE_FILES} ${folder}
    COMMENT "Building the Fortran modules for -f${flag}")
  list(APPEND MODULES ${folder}/mpi.mod)
endforeach()

# The glue only passes arguments along, and compiles in half the time this way.
file(GLOB GLUE ${GENERATED}/*.c)
set_source_files_properties(${GLUE} PROPERTIES COMPILE_OPTIONS
  "-Og;-g1;-fno-sanitize=all;-Wno-unused-parameter")
add_library(mpifort_abi SHARED ${GLUE} tutti_mpi_types.o mpi.o mpi_f08.o ${MODULES})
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

compiler_wrapper(mpifort TUTTI_FC ${FC_COMMAND} "${PROGRAM_FLAG}" -lmpifort_abi)
configure_file(kinds/tutti-fortran-kinds ${PREFIX}/libexec/tutti-fortran-kinds COPYONLY)
configure_file(kinds/tutti-fortran-buffers.awk ${PREFIX}/libexec/tutti-fortran-buffers.awk COPYONLY)
file(CREATE_LINK mpifort ${PREFIX}/bin/mpif90 SYMBOLIC)
file(CREATE_LINK mpifort ${PREFIX}/bin/mpif77 SYMBOLIC)
