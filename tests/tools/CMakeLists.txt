foreach(topic command_line containers endings job_scripts joining maps output placement signals)
  script_test(${topic}.py actor.c)
endforeach()
script_test(real_maps.py)
script_test(real_modules.py)
script_test(wrappers.py)

# Jobs on several hosts.
foreach(topic batch_systems host_lists interrupts remote_jobs remote_faults real_gdb real_mpich real_ssh real_slurm)
  script_test(${topic}.py actor.c)
endforeach()
set_tests_properties(tools/real_ssh tools/real_slurm PROPERTIES SKIP_RETURN_CODE 77)

test_program(fencer tutti_core fencer.c)
set_property(TEST tools/remote_jobs APPEND PROPERTY ENVIRONMENT TEST_FENCER=$<TARGET_FILE:${fencer}>)

set(parsers fail.c plan/hosts.c plan/plan.c plan/text_file.c pmi/process_mapping.c agents/message.c)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/tools/mpiexec/)
unit_test(parsers.c ${parsers})
target_include_directories(test_tools_parsers PRIVATE ${PROJECT_SOURCE_DIR}/tools)
