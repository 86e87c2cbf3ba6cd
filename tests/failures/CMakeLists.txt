test_program(litterer tutti_core litterer.c)
script_test(surviving.py scenes.c litterer.c)

test_program(victim check victim.c chores.c)
script_test(stress.py victim.c)
set_tests_properties(failures/stress PROPERTIES TIMEOUT 3600) # each of its jobs has a limit

mpi_test(lender.c RANKS 3)
