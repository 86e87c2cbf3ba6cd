add_library(shortage SHARED shortage.c)
target_include_directories(shortage PRIVATE ..)
add_library(shortage_makers STATIC makers.c)
target_link_libraries(shortage_makers PUBLIC check shortage)
link_libraries(shortage_makers)

mpi_test(objects.c)
script_test(jobs.py victim.c)
set_property(TEST shortage/jobs APPEND PROPERTY ENVIRONMENT TEST_PRELOAD=$<TARGET_FILE:shortage>)
set_tests_properties(shortage/jobs PROPERTIES TIMEOUT 3600) # for TEST_SAMPLE=all

# The sanitizers reserve terabytes of addresses.
if(TUTTI_VARIANT MATCHES "release|debug")
  script_test(limits.py spender.c)
endif()
