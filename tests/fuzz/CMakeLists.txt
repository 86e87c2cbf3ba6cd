# Each harness has a short seeded run here. `make fuzz` links them with libFuzzer instead.
add_custom_target(fuzzers)

function(fuzz_test name rounds)
  set(target test_fuzz_${name})
  add_executable(${target} ${ARGN})
  target_include_directories(${target} PRIVATE .. ${PROJECT_SOURCE_DIR}/tools)
  target_link_libraries(${target} PRIVATE tutti_core)
  add_dependencies(fuzzers ${target})
  if(TUTTI_VARIANT STREQUAL fuzz)
    target_sources(${target} PRIVATE guided.c)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PREFIX}/fuzzers)
  else()
    target_sources(${target} PRIVATE seeded.c)
    add_dependencies(tests ${target})
    register_test(fuzz/${name} "" ${target} ${rounds})
  endif()
endfunction()

add_library(fuzz_guided OBJECT EXCLUDE_FROM_ALL guided.c) # for the linter
target_include_directories(fuzz_guided PRIVATE ..)

fuzz_test(host_files 20000 host_files.c)
fuzz_test(job_files 20000 job_files.c)
fuzz_test(tuning_tables 20000 tuning_tables.c)
fuzz_test(pmi_replies 10000 pmi_replies.c)
fuzz_test(root_messages 3000 agent_messages.c)
fuzz_test(agent_messages 3000 agent_messages.c)
target_compile_definitions(test_fuzz_root_messages PRIVATE AS_ROOT=true)
target_compile_definitions(test_fuzz_agent_messages PRIVATE AS_ROOT=false)

if(NOT TUTTI_VARIANT STREQUAL release) # link-time optimisation leaves no calls to wrap
  fuzz_test(network_packets 3000 network_packets.c)
  target_link_options(test_fuzz_network_packets PRIVATE -Wl,--undefined=pair_init) # for MPI_BYTE
  foreach(function zcopy_lend job_abort)
    target_link_options(test_fuzz_network_packets PRIVATE -Wl,--wrap=${function})
  endforeach()
endif()

foreach(name host_files job_files root_messages agent_messages)
  target_link_libraries(test_fuzz_${name} PRIVATE launcher)
endforeach()
