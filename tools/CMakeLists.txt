# The commands in the prefix's bin/.
include_directories(.)
set(REDIRECTION redirect/linkage.c redirect/redirect.c)
file(GLOB_RECURSE LAUNCHER_SOURCES CONFIGURE_DEPENDS mpiexec/*.c)
list(FILTER LAUNCHER_SOURCES EXCLUDE REGEX /main.c$)
add_library(launcher STATIC ${LAUNCHER_SOURCES} ${REDIRECTION})
target_link_libraries(launcher PUBLIC tutti_core ${CMAKE_DL_LIBS})
# The page of --profile is part of the program.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS mpiexec/profile/profile.html)
file(READ mpiexec/profile/profile.html PAGE HEX)
string(REGEX REPLACE .. 0x\\0, PAGE ${PAGE})
file(CONFIGURE OUTPUT profile_page.inc CONTENT ${PAGE})
target_include_directories(launcher PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
add_executable(mpiexec mpiexec/main.c)
target_link_libraries(mpiexec PRIVATE launcher)
target_link_options(mpiexec PRIVATE -Wl,--as-needed)
# A debugger needs these symbols even after stripping, their types, and a function that is called.
file(CONFIGURE OUTPUT mpir.list CONTENT "{ MPIR_*; };")
target_link_options(mpiexec PRIVATE -Wl,--dynamic-list=${CMAKE_CURRENT_BINARY_DIR}/mpir.list)
set_source_files_properties(mpiexec/diagnosis/debugger.c PROPERTIES COMPILE_OPTIONS "-g2;-fno-lto")
set_target_properties(mpiexec PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PREFIX}/bin)
if(TUTTI_VARIANT STREQUAL release)
  set_target_properties(launcher mpiexec PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
endif()
add_dependencies(mpi_abi mpiexec) # they share the layout of node memory

# tutti borrows mpiexec's code to tell where a job's ranks would run.
file(GLOB COMMAND_SOURCES CONFIGURE_DEPENDS tutti/*.c mpiexec/placement/*.c)
add_executable(tutti ${COMMAND_SOURCES} mpiexec/fail.c mpiexec/replace.c ${REDIRECTION})
target_link_libraries(tutti PRIVATE tutti_core ${CMAKE_DL_LIBS})
set_target_properties(tutti PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PREFIX}/bin)

# The loader runs this before libc or a sanitizer exists.
add_library(tutti_redirect MODULE redirect/imports.c redirect/module.c redirect/sentinels.c)
target_include_directories(tutti_redirect PRIVATE ../src ${PREFIX}/include)
target_compile_options(tutti_redirect PRIVATE -ffreestanding -fno-stack-protector -fno-sanitize=all
                                              -Wno-unused-parameter)
target_link_options(tutti_redirect PRIVATE -nostdlib -fno-sanitize=all -Wl,--no-undefined)
set_target_properties(tutti_redirect PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PREFIX}/lib)

# These stand in for malloc.
foreach(name shared_heap heap_blocks)
  add_library(tutti_${name} MODULE ${name}/malloc.c)
  target_include_directories(tutti_${name} PRIVATE ../src ${PREFIX}/include)
  target_compile_options(tutti_${name} PRIVATE -fno-builtin -fno-sanitize=all
                         -fno-omit-frame-pointer) # for the stacks that sanitizers note
  target_link_options(tutti_${name} PRIVATE -fno-sanitize=all)
  target_link_libraries(tutti_${name} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(tutti_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PREFIX}/lib)
endforeach()

add_executable(tutti-measure tutti/measure/measure.c)
target_link_libraries(tutti-measure PRIVATE mpi_abi)
target_compile_options(tutti-measure PRIVATE -Wno-unused-parameter)
set_target_properties(tutti-measure PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PREFIX}/libexec BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/../lib)

function(compiler_wrapper NAME SETTING COMPILER LANGUAGE_FLAG LANGUAGE_LIBRARY)
  # A sanitized library works only in a sanitized program.
  if(TUTTI_VARIANT STREQUAL sanitize)
    set(VARIANT_FLAG -fsanitize=address,undefined)
  elseif(TUTTI_VARIANT STREQUAL threads)
    set(VARIANT_FLAG -fsanitize=thread)
  endif()
  configure_file(${PROJECT_SOURCE_DIR}/tools/mpicc.in ${PREFIX}/bin/${NAME} @ONLY)
endfunction()
compiler_wrapper(mpicc TUTTI_CC cc "" "")
compiler_wrapper(mpicxx TUTTI_CXX c++ "" "")

file(CREATE_LINK mpicxx ${PREFIX}/bin/mpic++ SYMBOLIC)
# Meson tries this name too, and would prefer another MPI's. A file system may take it for mpicc.
if(NOT EXISTS ${PREFIX}/bin/mpiCC)
  file(CREATE_LINK mpicxx ${PREFIX}/bin/mpiCC SYMBOLIC)
endif()
file(CREATE_LINK mpiexec ${PREFIX}/bin/mpirun SYMBOLIC)
