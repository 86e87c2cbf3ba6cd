mpi_test(split_traffic.c RANKS 36 ENV TUTTI_SPLIT_TREE_RANKS=1)

# The sanitizers' own memory would be measured too.
if(TUTTI_VARIANT MATCHES "release|debug")
  test_program(member tutti_core member.c stand_in.c $<TARGET_OBJECTS:tutti_entries>)
  script_test(pretended_job.py)
  set_property(TEST scale/pretended_job APPEND PROPERTY ENVIRONMENT TEST_MEMBER=$<TARGET_FILE:${member}>)
  set_tests_properties(scale/pretended_job PROPERTIES TIMEOUT 1800) # for TEST_SAMPLE=all

  script_test(many_hosts.py reducer.c)
  set_tests_properties(scale/many_hosts PROPERTIES TIMEOUT 1800)
endif()
