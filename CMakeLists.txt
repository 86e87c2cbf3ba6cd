cmake_minimum_required(VERSION 3.20)
project(Tutti VERSION 0.1.0 LANGUAGES C)

set(TUTTI_VARIANT release CACHE STRING "release, debug, sanitize, threads or fuzz")
option(TUTTI_WERROR "Treat warnings as errors" OFF)

# The folder above the build tree is a usable prefix.
get_filename_component(PREFIX ${CMAKE_BINARY_DIR} DIRECTORY)

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_TARGET_MESSAGES OFF)
add_compile_definitions(_GNU_SOURCE TUTTI_VERSION="${PROJECT_VERSION}")
add_compile_options(-g -Wall -Wextra -Wshadow -Wstrict-prototypes -Wformat=2
                    $<$<BOOL:${TUTTI_WERROR}>:-Werror>)
if(TUTTI_VARIANT STREQUAL release)
  add_compile_options(-O2 -DNDEBUG) # the other variants assert each module's invariants
elseif(TUTTI_VARIANT STREQUAL sanitize)
  # The reports need only line numbers, and the rest takes long to make.
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
elseif(TUTTI_VARIANT STREQUAL fuzz) # for `make fuzz`, with Clang
  add_compile_options(-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
elseif(TUTTI_VARIANT STREQUAL threads)
  add_compile_options(-O1 -g1 -fsanitize=thread -fno-builtin-memcpy) # GCC hides the copies that it inlines
  # GCC warns that it does not model fences, but ours order processes, not threads. The added calls
  # also mislead its analysis of initialization, which the other variants keep.
  add_compile_options("$<$<C_COMPILER_ID:GNU>:-Wno-tsan;-Wno-maybe-uninitialized>")
  add_link_options(-fsanitize=thread)
else()
  add_compile_options(-Og)
endif()

# mpi.h and the entry points are generated when CMake runs, which it does whenever spec/ changes.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
file(GLOB SPEC CONFIGURE_DEPENDS spec/*.tsv spec/*.in spec/interface/*.txt spec/foreign/*
     spec/*.txt spec/generator/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${SPEC})
execute_process(COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_SOURCE_DIR}/spec/generator/generate.py
                        ${PREFIX}/include/mpi.h ${CMAKE_BINARY_DIR}/entries
                COMMAND_ERROR_IS_FATAL ANY)
configure_file(spec/mpi-ext.h ${PREFIX}/include COPYONLY)
file(GLOB ENTRIES ${CMAKE_BINARY_DIR}/entries/*.c)
set_source_files_properties(${ENTRIES} PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)

# Everything but the entry points. The library takes all of it; commands and unit tests take what
# they use.
file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS src/*.c)
add_library(tutti_core STATIC ${SOURCES})
target_include_directories(tutti_core PUBLIC src ${PREFIX}/include)
# Kernels ask for vector code, and must round alike on CPUs with and without fused multiply-add.
target_compile_options(tutti_core PRIVATE -fopenmp-simd -ffp-contract=off)
# A short loop that straddles two cache lines runs at half speed.
set_source_files_properties(src/data/kernels.c src/data/strided.c
                            PROPERTIES COMPILE_OPTIONS -falign-loops=64)
target_link_libraries(tutti_core PUBLIC hwloc pthread dl) # the last two are in libc from glibc 2.34 on
# PMIx is opened at run time. Debian keeps its header in a folder of its own.
find_path(PMIX_INCLUDE pmix.h PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/pmix2/include REQUIRED)
target_include_directories(tutti_core SYSTEM PRIVATE ${PMIX_INCLUDE})

# So is UCX, which is optional. The glob runs CMake again once its header has been installed.
file(GLOB unused CONFIGURE_DEPENDS /usr/include/ucp/api/ucp.h)
find_path(UCX_INCLUDE ucp/api/ucp.h)
if(UCX_INCLUDE)
  target_include_directories(tutti_core SYSTEM PRIVATE ${UCX_INCLUDE})
  set_source_files_properties(src/transport/ucx/open.c src/transport/ucx/operations.c
                              PROPERTIES COMPILE_DEFINITIONS HAS_UCX)
endif()

# And UCC, which may be HPC-X's or that of `scripts/setup ucc`. Those folders hold other libraries'
# headers too, so only one file sees them.
set(UCC_PREFIXES $ENV{HPCX_UCC_DIR} /usr $ENV{HOME}/.cache/tutti-ucc)
list(TRANSFORM UCC_PREFIXES APPEND /include/ucc/api/ucc.h OUTPUT_VARIABLE UCC_HEADERS)
file(GLOB unused CONFIGURE_DEPENDS ${UCC_HEADERS})
find_path(UCC_INCLUDE ucc/api/ucc.h PATHS ${UCC_PREFIXES} ENV CPATH PATH_SUFFIXES include)
if(UCC_INCLUDE)
  set_source_files_properties(src/coll/offload/library.c PROPERTIES COMPILE_DEFINITIONS HAS_UCC
                              COMPILE_OPTIONS -idirafter${UCC_INCLUDE})
endif()

add_library(tutti_entries OBJECT ${ENTRIES} bindings/callers.c bindings/services.c)
target_link_libraries(tutti_entries PRIVATE tutti_core)

add_library(mpi_abi SHARED $<TARGET_OBJECTS:tutti_entries> bindings/statuses.c)
# The address sanitizer would export a symbol of its own for each variable.
set_source_files_properties(bindings/statuses.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
target_include_directories(mpi_abi PUBLIC ${PREFIX}/include)
target_link_libraries(mpi_abi PRIVATE -Wl,--whole-archive tutti_core -Wl,--no-whole-archive)
target_link_options(mpi_abi PRIVATE -Wl,--no-undefined -Wl,--as-needed)
set_target_properties(mpi_abi PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PREFIX}/lib)

set_target_properties(tutti_core tutti_entries mpi_abi PROPERTIES
  C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
if(TUTTI_VARIANT STREQUAL release)
  set_target_properties(tutti_core tutti_entries mpi_abi PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
  # GCC finds out by itself that an archive holds such objects.
  target_link_options(tutti_core INTERFACE $<$<C_COMPILER_ID:Clang>:-flto=thin>)
endif()

if(NOT TUTTI_VARIANT STREQUAL threads)
  add_subdirectory(bindings/foreign)
endif()
add_subdirectory(tools)
add_subdirectory(bindings/fortran)
add_subdirectory(packaging)
enable_testing()
add_subdirectory(tests EXCLUDE_FROM_ALL)
