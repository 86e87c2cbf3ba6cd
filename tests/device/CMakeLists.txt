# These tests use a GPU if there is one, and otherwise the double: see cuda_program.h.
add_library(cuda_double SHARED double.c double_memory.c double_ptx.c)
target_include_directories(cuda_double PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
set_target_properties(cuda_double PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY double)
set_source_files_properties(double_ptx.c double_memory.c
                            PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")

function(cuda_library name base)
  add_library(${name} STATIC cuda_program.c)
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${name} PRIVATE CUDA_DOUBLE="$<TARGET_FILE:cuda_double>")
  target_link_libraries(${name} PUBLIC ${base})
  add_dependencies(${name} cuda_double)
endfunction()

test_program(texts tutti_core kernel_texts.c)
script_test(toolkit.py kernel_texts.c)

if(TARGET mpi_mpich)
  cuda_library(cuda_program_mpich mpich_check)
  add_executable(test_device_enqueue_mpich enqueue.c)
  target_link_libraries(test_device_enqueue_mpich cuda_program_mpich)
  add_dependencies(tests test_device_enqueue_mpich)
  register_test(device/enqueue/mpich "" ${PREFIX}/bin/mpiexec -n 2
                $<TARGET_FILE:test_device_enqueue_mpich>)
endif()

cuda_library(cuda_program check)
link_libraries(cuda_program)

foreach(when late early bookmark_taken)
  mpi_test(loading.c AS ${when} ARGS ${when})
endforeach()
mpi_test(loading.c AS turned_off ENV TUTTI_CUDA=off)
mpi_test(kinds.c RANKS 1 ENV TUTTI_MEMORY_KINDS=cuda:managed,rocm)

mpi_test(datatypes.c ../data/model.c ../data/model_build.c)
mpi_test(reductions.c)
mpi_test(files.c ../io/scratch.c RANKS 2)
mpi_test(enqueue.c RANKS 1 3 2)
script_test(waits.py waiter.c)

foreach(program messages.c collectives.c windows.c)
  mpi_test(${program} RANKS 1 3 2)
  mpi_test(${program} RANKS 2 AS no_ipc ENV TEST_CUDA=no_ipc)
endforeach()
mpi_test(messages.c RANKS 2 AS kept_mappings ENV TUTTI_CUDA_MAPPINGS=64)
mpi_test(coexistence.c RANKS 2 ENV TUTTI_PROGRESS_THREAD=on)
set_tests_properties(device/coexistence/2 PROPERTIES RUN_SERIAL ON) # it watches the GPU's free memory
mpi_test(datatypes.c AS full ENV TEST_CUDA=full)
mpi_test(collectives.c RANKS 2 AS full ENV TEST_CUDA=full TEST_SEED=2)
mpi_test(collectives.c RANKS 3 AS own_rules ARGS own_rules ENV TEST_SEED=3
         "TUTTI_COLLECTIVES=all memory=device: knomial radix=2")
mpi_test(collectives.c RANKS 3 AS varying ARGS own_rules ENV TEST_SEED=4
         "TUTTI_COLLECTIVES=all memory=device: direct")

# The benchmark checks its own results.
test_program(benchmark check ../../bench/gpu.c)
register_test(device/benchmark LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/double
              ${PREFIX}/bin/mpiexec -n 2 $<TARGET_FILE:${benchmark}> 1)

network_test(messages.c ON 1+1 ARGS hosts)
network_test(messages.c ON 1+1 ARGS hosts early AS direct ENV ${IMITATED}=verbs TEST_CUDA=double)
network_test(collectives.c ON 3+1 ARGS hosts)
network_test(windows.c ON 2+2)
network_test(enqueue.c ON 1+1)
