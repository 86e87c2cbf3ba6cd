# The other folders' programs run across hosts too. These tests are about the network itself.
find_library(REAL_LIBFABRIC fabric)
add_library(fabric_shim SHARED shim/shim.c shim/memory.c shim/offers.c)
target_include_directories(fabric_shim PRIVATE ..)
target_compile_definitions(fabric_shim PRIVATE REAL_LIBFABRIC="${REAL_LIBFABRIC}")
set_target_properties(fabric_shim PROPERTIES OUTPUT_NAME fabric SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY shim)

set(DOUBLE double/netmod.c double/meddling.c)
add_library(mpi_on_double SHARED ${DOUBLE} $<TARGET_OBJECTS:tutti_entries>)
target_include_directories(mpi_on_double PRIVATE ..)
target_link_libraries(mpi_on_double PRIVATE -Wl,--whole-archive tutti_core -Wl,--no-whole-archive)
get_target_property(IS_OPTIMIZED mpi_abi INTERPROCEDURAL_OPTIMIZATION)
set_target_properties(mpi_on_double PROPERTIES OUTPUT_NAME mpi_abi SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY double C_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION ${IS_OPTIMIZED})
add_dependencies(tests fabric_shim mpi_on_double)

unit_test(netmods.c ${DOUBLE})
unit_test(adapters.c)
network_test(traffic.c ON 4+4 ENV ${SHIMMED})
network_test(scarcity.c ON 1+1 ENV ${STRICT})
link_libraries(p2p_traffic)
foreach(provider verbs efa opx psm2)
  network_test(quirks.c ON 2+2 AS ${provider} ENV ${IMITATED}=${provider})
endforeach()
network_test(endpoints.c ON 1+1+1 ENV ${SHIMMED})
network_test(absent.c ON 1+1)
network_test(absent.c ON 2+2 AS double ARGS first_send ENV ${DOUBLED} TEST_NETWORK=rdma)
network_test(pinning.c ON 1+1 ENV ${DOUBLED} TEST_NETWORK=rdma)
test_program(registering p2p_traffic registering.c) # for on-rdma
set_target_properties(${registering} PROPERTIES ENABLE_EXPORTS ON)
script_test(faults.py talker.c)
set_property(TEST network/faults APPEND PROPERTY ENVIRONMENT
             TEST_DOUBLE=${CMAKE_CURRENT_BINARY_DIR}/double)

if(TUTTI_VARIANT STREQUAL release)
  register_test(network/rdma "" ${CMAKE_CURRENT_SOURCE_DIR}/on-rdma ${PREFIX} ${CMAKE_BINARY_DIR}/tests)
  set_tests_properties(network/rdma PROPERTIES TIMEOUT 3600 COST 900)
endif()
