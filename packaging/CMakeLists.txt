# The prefix's pkg-config files, environment module and manual pages.
function(pkg_config_file NAME ALIASES FLAGS LIBRARIES)
  configure_file(tutti.pc.in ${PREFIX}/lib/pkgconfig/${NAME}.pc @ONLY)
  foreach(alias ${ALIASES})
    file(CREATE_LINK ${NAME}.pc ${PREFIX}/lib/pkgconfig/${alias}.pc SYMBOLIC)
  endforeach()
endfunction()

pkg_config_file(tutti "mpi;mpi-c;mpi-cxx" "" -lmpi_abi)
if(TARGET mpifort_abi)
  pkg_config_file(tutti-fort mpi-fort "${FORTRAN_PROGRAM_FLAG}" "-lmpifort_abi -lmpi_abi")
endif()

configure_file(tutti.module.in ${PREFIX}/share/modulefiles/tutti/${PROJECT_VERSION} @ONLY)

if(TUTTI_VARIANT STREQUAL release AND NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT ${PREFIX}/share/man/man1/tutti.1
    COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/manuals.py ${PREFIX}
    DEPENDS manuals.py mpiexec tutti ${PREFIX}/bin/mpicc $<TARGET_NAME_IF_EXISTS:mpifort_abi>
    COMMENT "Writing the manual pages")
  add_custom_target(manuals ALL DEPENDS ${PREFIX}/share/man/man1/tutti.1)
endif()
