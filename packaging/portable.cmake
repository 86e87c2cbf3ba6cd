# The toolchain of VARIANT=portable: this machine's compilers, with the headers and libraries of
# glibc 2.28 that `scripts/setup portable` installs.
set(packages $ENV{HOME}/.cache/tutti-portable)
file(GLOB CMAKE_SYSROOT ${packages}/*-conda-linux-gnu/sysroot)

# Of this machine's headers, only those of the libraries that Tutti opens.
set(headers ${CMAKE_BINARY_DIR}/headers)
file(GLOB borrowed /usr/include/hwloc* /usr/include/*/hwloc /usr/include/rdma /usr/include/uc[pst]
     /usr/lib/*/pmix2/include/* /usr/include/elfutils /usr/include/dwarf.h /usr/include/gelf.h
     /usr/include/libelf.h)
file(COPY ${borrowed} DESTINATION ${headers})
set(CMAKE_INCLUDE_PATH ${headers})
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE NEVER)

set(CMAKE_C_FLAGS_INIT "-B${CMAKE_SYSROOT}/usr/lib64 -idirafter ${headers}")
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT
      "-L${CMAKE_SYSROOT}/lib64 -L${packages}/lib -Wl,-rpath-link,${packages}/lib")
endforeach()
