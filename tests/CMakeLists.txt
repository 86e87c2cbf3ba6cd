# Each folder registers its own tests with the functions below. A test is named folder/file.
add_custom_target(tests)
add_custom_target(unit_tests)

add_library(check STATIC support/check.c)
target_include_directories(check PUBLIC .)
target_link_libraries(check PUBLIC mpi_abi m)

add_executable(deny_cross_memory support/deny_cross_memory.c)
add_dependencies(tests deny_cross_memory)

function(test_name source result)
  get_filename_component(stem ${source} NAME_WE)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR})
  set(${result} ${folder}/${stem} PARENT_SCOPE)
endfunction()

# Builds sources into the program test_<folder>_<first file>, once, and sets `result` to that name.
function(test_program result library source)
  test_name(${source} name)
  string(REPLACE / _ target test_${name})
  if(NOT TARGET ${target})
    add_executable(${target} ${source} ${ARGN})
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(${target} PRIVATE ${library})
    add_dependencies(tests ${target})
  endif()
  set(${result} ${target} PARENT_SCOPE)
endfunction()

set(LEAKS LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/leaks:print_suppressions=0)

function(register_test name environment)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 120 SKIP_RETURN_CODE 77
                       ENVIRONMENT "${LEAKS};${environment}")
  if(TARGET ${ARGV2}) # a program that runs by itself, also under an emulator
    set_tests_properties(${name} PROPERTIES LABELS unit)
    add_dependencies(unit_tests ${ARGV2})
  endif()
endfunction()

# Registers a run of an MPI program. `make test CHECK=ON` picks those with the label `checkable`.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS check/exceptions.txt)
file(STRINGS check/exceptions.txt CHECK_EXCEPTIONS REGEX "^[a-z]")
function(register_job name environment)
  set(skipped "")
  foreach(line ${CHECK_EXCEPTIONS})
    string(REGEX MATCHALL "[^ ]+" words ${line})
    list(POP_FRONT words program kinds)
    if(name MATCHES "^(network/)?${program}(/|$)")
      set(skipped ${kinds})
    endif()
  endforeach()
  if(skipped AND NOT skipped STREQUAL all)
    list(APPEND environment TUTTI_CHECK_SKIP=${skipped})
  endif()
  register_test(${name} "${environment}" ${ARGN})
  if(NOT skipped STREQUAL all)
    set_property(TEST ${name} APPEND PROPERTY LABELS checkable)
  endif()
endfunction()

# Of the runs that differ only in their ranks, all but the last get the label `again`.
function(label_repeats prefix)
  list(POP_BACK ARGN)
  foreach(suffix ${ARGN})
    set_property(TEST ${prefix}/${suffix} APPEND PROPERTY LABELS again)
  endforeach()
endfunction()

# mpi_test(file.c [more.c ...] [RANKS 1 2 ...] [AS label] [ENV NAME=value ...] [ARGS ...] [DENIED])
# Runs an MPI program under mpiexec on each number of ranks, or else as a singleton. DENIED makes
# the kernel refuse process_vm_readv. Call it again with AS for another setting of one program.
function(mpi_test)
  cmake_parse_arguments(PARSE_ARGV 0 TEST DENIED AS "RANKS;ENV;ARGS")
  test_program(target check ${TEST_UNPARSED_ARGUMENTS})
  test_name(${ARGV0} name)
  set(command $<TARGET_FILE:${target}> ${TEST_ARGS})
  if(TEST_AS)
    string(APPEND name /${TEST_AS})
  endif()
  if(TEST_DENIED)
    string(APPEND name /denied)
    list(PREPEND command $<TARGET_FILE:deny_cross_memory>)
  endif()
  if(NOT TEST_RANKS)
    register_job(${name} "${TEST_ENV}" ${command})
  endif()
  foreach(ranks ${TEST_RANKS})
    register_job(${name}/${ranks} "${TEST_ENV}" ${PREFIX}/bin/mpiexec -n ${ranks} ${command})
  endforeach()
  label_repeats(${name} ${TEST_RANKS})
endfunction()

# Where the ranks of a network test run. The "hosts" are all this machine, and talk over loopback.
set(LAYOUT_1+1 --host a,b)
set(LAYOUT_1+1+1 --host a,b,c)
set(LAYOUT_2+2 --host a:2,b:2)
set(LAYOUT_3+1 --host a:3,b)
set(LAYOUT_4+4 --host a:4,b:4)
set(LAYOUT_interleaved --host a:2,b:2,c --map-by node)
set(MIXED 2+2 3+1 interleaved)
set(LOCAL_HOSTS TUTTI_RSH=${CMAKE_CURRENT_SOURCE_DIR}/testbed/local-rsh TUTTI_INTERFACE=lo)
set(LAYERED TUTTI_PROVIDER=ofi_rxm) # a second provider
set(UCX TUTTI_PROVIDER=ucx)
set(DOUBLED LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/network/double) # see double.h there
set(SHIMMED LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/network/shim) # and shim.h
set(STRICT ${SHIMMED} TEST_FABRIC=strict)
set(IMITATED ${SHIMMED} TUTTI_INTERFACE=* TEST_FABRIC) # and =provider

# network_test(file.c [more.c ...] ON 1+1 ... [AS label] [ENV NAME=value ...] [ARGS ...])
# Runs an MPI program across hosts, on each of the layouts above. Its name starts with network/.
function(network_test)
  cmake_parse_arguments(PARSE_ARGV 0 TEST "" AS "ON;ENV;ARGS")
  test_program(target check ${TEST_UNPARSED_ARGUMENTS})
  test_name(${ARGV0} name)
  string(REGEX REPLACE ^network/ "" name ${name})
  string(JOIN / name network ${name} ${TEST_AS})
  foreach(layout ${TEST_ON})
    register_job(${name}/${layout} "${LOCAL_HOSTS};${TEST_ENV}" ${PREFIX}/bin/mpiexec
                 ${LAYOUT_${layout}} $<TARGET_FILE:${target}> ${TEST_ARGS})
  endforeach()
  label_repeats(${name} ${TEST_ON})
endfunction()

# unit_test(file.c [more.c ...]) tests the library's insides, with no MPI_Init.
function(unit_test source)
  test_program(target tutti_core ${source} ${ARGN})
  test_name(${source} name)
  register_test(${name} "" ${target})
endfunction()

# script_test(file.py [helper.c ...]) runs a Python unittest file. TEST_PREFIX names the prefix, and
# TEST_<HELPER> each helper, built as an MPI program.
function(script_test script)
  set(environment TEST_PREFIX=${PREFIX} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support)
  foreach(helper ${ARGN})
    test_program(target check ${helper})
    get_filename_component(stem ${helper} NAME_WE)
    string(TOUPPER ${stem} stem)
    list(APPEND environment TEST_${stem}=$<TARGET_FILE:${target}>)
  endforeach()
  test_name(${script} name)
  register_test(${name} "${environment}" ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  # A file with a skipped case has not passed as a whole.
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "\nOK \\(skipped=")
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(file ${folders})
  get_filename_component(folder ${file} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
