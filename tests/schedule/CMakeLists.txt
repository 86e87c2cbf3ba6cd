add_library(schedule_world STATIC scenario.c world.c join.c)
target_include_directories(schedule_world PUBLIC . ..)
target_link_libraries(schedule_world PUBLIC tutti_core)

add_library(schedule_checker STATIC checker.c access.c results.c symbols.c draw.c)
target_link_libraries(schedule_checker PUBLIC schedule_world)

test_program(sweep schedule_checker sweep.c)
foreach(part flat composed groups neighbors large)
  register_test(schedule/${part} "" ${sweep} ${part})
endforeach()

test_program(mutations schedule_checker mutations.c)
register_test(schedule/mutations "" ${mutations})

test_program(growth schedule_world growth.c)
register_test(schedule/growth "" ${growth})

# The cost model, and the program that prints the table of docs/scaling.md.
add_library(loggp STATIC ${PROJECT_SOURCE_DIR}/bench/loggp.c)
target_link_libraries(loggp PUBLIC schedule_world m)
add_executable(scaling ${PROJECT_SOURCE_DIR}/bench/scaling.c)
target_link_libraries(scaling PRIVATE loggp)
set_target_properties(scaling PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PREFIX}/bench)
add_dependencies(tests scaling)

test_program(cost loggp cost.c)
register_test(schedule/cost "" ${cost})

# Counts the cache lines of docs/scaling.md. It stands in for the sanitizer's library.
if(TUTTI_VARIANT STREQUAL threads)
  add_executable(crossings ${PROJECT_SOURCE_DIR}/bench/crossings.c $<TARGET_OBJECTS:tutti_entries>)
  target_compile_options(crossings PRIVATE -O2 -fno-sanitize=thread)
  target_link_options(crossings PRIVATE -fno-sanitize=thread -Wl,--wrap=mmap,--wrap=memcpy,--wrap=clock_gettime)
  target_link_libraries(crossings PRIVATE tutti_core)
  set_target_properties(crossings PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PREFIX}/bench)
endif()
