unit_test(error.c)
unit_test(handle.c)
unit_test(settings.c)
mpi_test(attribute.c)
