test_program(table tutti_core table.c)
register_test(tutti/table "" ${table} ${CMAKE_CURRENT_SOURCE_DIR}/version1.table)

# Made first, so that it is linked with the library's insides.
test_program(witness tutti_core witness.c)
script_test(explain.py witness.c)
script_test(tune.py)
