link_libraries(pthread)

mpi_test(objects.c)
mpi_test(objects.c RANKS 2 5)

foreach(order alone before_world after_world across_finalize some_across_finalize at_exit threads)
  mpi_test(lifetimes.c RANKS 3 AS ${order} ARGS ${order})
endforeach()
mpi_test(lifetimes.c RANKS 2 AS helped ARGS some_across_finalize ENV TUTTI_PROGRESS_THREAD=on)
script_test(endings.py lifetimes.c)
script_test(departures.py departures.c)
